// Package vm reads a HotSpot JVM's memory: its threads, classes, objects and frames. It knows nothing of waits.
//
// All that is read may be garbage, since the JVM keeps running. What is absent or unreadable
// reads as zero or null, so zero must never count as evidence for a hang.
package vm

import (
	"bytes"

	"lockspy/objfile"
	"lockspy/snapshot"
)

// The releases of the JDK whose structures are known.
const (
	Oldest = 8
	Newest = 25
)

// VM is one JVM. It is not safe for concurrent use.
type VM struct {
	// Release is the JDK's feature release, such as 17.
	Release int

	memory
	arch   *snapshot.Arch
	libjvm *objfile.Module
	// fields maps "Type::field" to an offset, or for a static field to its address.
	fields, sizes, constants map[string]uint64
	// handles are the fields that point to a reference, where older releases have the reference itself.
	handles map[string]bool
	heap    heap
	code    code

	// These do not change while a look lasts.
	classes map[uint64]*Class
	methods map[uint64]*Method
	symbols map[uint64]string
}

// Open reads the tables that libjvm exports for debuggers. It reports whether they make sense and are of a known release.
func Open(p *snapshot.Process, libjvm *objfile.Module) (vm *VM, known bool) {
	vm = &VM{
		memory: memory{source: p.Memory, cached: map[uint64]*line{}}, arch: p.Arch, libjvm: libjvm,
		classes: map[uint64]*Class{}, methods: map[uint64]*Method{}, symbols: map[uint64]string{}, handles: map[string]bool{},
	}
	vm.readTables()
	vm.Release = int(vm.u32(0, "Abstract_VM_Version::_vm_major_version"))
	if !vm.has("Abstract_VM_Version::_vm_security_version") { // up to JDK 8, HotSpot had version numbers of its own
		vm.Release = max(vm.Release-17, 0)
	}
	if vm.Release < Oldest || vm.Release > Newest {
		return vm, false
	}
	vm.heap, vm.code = vm.readHeap(), vm.readCode()
	return vm, true
}

// usualName gives a field that has been renamed or moved the one name that this package uses for it.
func usualName(name string) string {
	switch name {
	case "Thread::_osthread", "Thread::_current_pending_monitor", "Thread::_current_waiting_monitor", "Thread::_stack_base", "Thread::_stack_size":
		return "Java" + name
	case "Flag::flags", "Flag::numFlags", "Flag::_name", "Flag::_addr":
		return "JVM" + name
	case "Universe::_narrow_oop._base", "CompressedOops::_narrow_oop._base":
		return "CompressedOops::_base"
	case "Universe::_narrow_oop._shift", "CompressedOops::_narrow_oop._shift":
		return "CompressedOops::_shift"
	case "Universe::_narrow_klass._base", "CompressedKlassPointers::_narrow_klass._base":
		return "CompressedKlassPointers::_base"
	case "Universe::_narrow_klass._shift", "CompressedKlassPointers::_narrow_klass._shift":
		return "CompressedKlassPointers::_shift"
	case "SystemDictionary::_well_known_klasses[SystemDictionary::Object_klass_knum]", "vmClasses::_klasses[static_cast<int>(vmClassID::Object_klass_knum)]":
		return "vmClasses::Object"
	case "vmClasses::_klasses[static_cast<int>(vmClassID::Thread_klass_knum)]":
		return "vmClasses::Thread"
	case "vmSymbols::_symbols[0]":
		return "Symbol::_vm_symbols[0]"
	case "Symbol::_body":
		return "Symbol::_body[0]"
	case "ConstMethod::_flags._flags":
		return "ConstMethod::_flags"
	case "CompiledMethod::_method":
		return "nmethod::_method"
	case "nmethod::_deoptimize_offset":
		return "nmethod::_deopt_handler_offset"
	case "nmethod::_deoptimize_mh_offset":
		return "nmethod::_deopt_mh_handler_offset"
	case "GenericGrowableArray::_len":
		return "GrowableArrayBase::_len"
	default:
		return name
	}
}

func (vm *VM) readTables() {
	vm.fields, vm.sizes, vm.constants = make(map[string]uint64, 1024), map[string]uint64{}, map[string]uint64{}
	vm.eachEntry("Struct", []string{"TypeName", "FieldName", "TypeString", "IsStatic", "Offset", "Address"}, func(e []uint64) {
		name, value := usualName(vm.text(e[0])+"::"+vm.text(e[1])), e[4]
		if uint32(e[3]) != 0 {
			value = e[5]
		}
		vm.fields[name] = value
		if vm.text(e[2]) == "OopHandle" {
			vm.handles[name] = true
		}
	})
	vm.eachEntry("Type", []string{"TypeName", "Size"}, func(e []uint64) { vm.sizes[vm.text(e[0])] = e[1] })
	vm.eachEntry("IntConstant", []string{"Name", "Value"}, func(e []uint64) { vm.constants[vm.text(e[0])] = uint64(int32(e[1])) })
}

// eachEntry visits some columns of one of the tables, which ends where the first of them is null.
func (vm *VM) eachEntry(table string, columns []string, visit func(values []uint64)) {
	const mostEntries = 4096
	exported := func(suffix string) uint64 {
		addr, _, _ := vm.libjvm.Lookup("gHotSpotVM" + table + suffix)
		return vm.word(addr)
	}
	offsets, values := make([]uint64, len(columns)), make([]uint64, len(columns))
	for i, column := range columns {
		offsets[i] = exported("Entry" + column + "Offset")
	}
	entry, stride := exported("s"), exported("EntryArrayStride")
	for range mostEntries {
		for i, offset := range offsets {
			values[i] = vm.word(entry + offset)
		}
		if values[0] == 0 {
			return
		}
		visit(values)
		entry += stride
	}
}

// text returns a C string among libjvm's constants.
func (vm *VM) text(addr uint64) string {
	var buffer [96]byte
	text, _, _ := bytes.Cut(buffer[:vm.libjvm.Read(buffer[:], addr)], []byte{0})
	return string(text)
}

// flags returns which of some boolean options are set.
func (vm *VM) flags(names ...string) map[string]bool {
	const mostFlags = 4096
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = false
	}
	first, size := vm.u64(0, "JVMFlag::flags"), max(vm.sizes["JVMFlag"], vm.sizes["Flag"])
	for i := range min(vm.u64(0, "JVMFlag::numFlags"), mostFlags) {
		name := vm.text(vm.u64(first+i*size, "JVMFlag::_name"))
		if _, wanted := set[name]; wanted {
			set[name] = vm.uint(vm.u64(first+i*size, "JVMFlag::_addr"), 1) != 0
		}
	}
	return set
}

func (vm *VM) has(field string) bool {
	_, ok := vm.fields[field]
	return ok
}

// field reads size bytes of a field of the C++ object at base, which is 0 for a static field.
func (vm *VM) field(base uint64, name string, size int) uint64 {
	offset, ok := vm.fields[name]
	if !ok {
		return 0
	}
	return vm.uint(base+offset, size)
}

func (vm *VM) u16(base uint64, name string) uint64 { return vm.field(base, name, 2) }
func (vm *VM) u32(base uint64, name string) uint64 { return vm.field(base, name, 4) }
func (vm *VM) u64(base uint64, name string) uint64 { return vm.field(base, name, 8) }

// i32 is u32 with its sign extended, to be added to an address.
func (vm *VM) i32(base uint64, name string) uint64 { return uint64(int32(vm.u32(base, name))) }
