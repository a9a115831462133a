package hotspot

import (
	"bytes"
	"strings"

	"lockspy/mutexstate"
	"lockspy/objfile"
)

// layout is that of a HotSpot JVM's structures, which libjvm exports for debuggers.
type layout struct {
	*mutexstate.Target
	// fields maps "Type::field" to an offset, or for a static field to its address.
	fields map[string]uint64
}

func readLayout(t *mutexstate.Target, jvm *objfile.Module) *layout {
	const mostEntries, largestEntry = 4096, 128
	exported := func(name string) uint64 {
		addr, _, _ := jvm.Lookup("gHotSpotVMStruct" + name)
		return t.Pointer(addr)
	}
	stride := exported("EntryArrayStride")
	var at [5]int
	for i, name := range []string{"TypeName", "FieldName", "IsStatic", "Offset", "Address"} {
		offset := exported("Entry" + name + "Offset")
		if at[i] = int(offset); stride > largestEntry || offset >= stride || offset+8 > stride {
			return nil
		}
	}
	table := make(mutexstate.Block, mostEntries*stride)
	table = table[:t.Memory.Read(table, exported("s"))]
	vm := &layout{Target: t, fields: map[string]uint64{}}
	for ; len(table) >= int(stride) && table.U64(at[0]) != 0; table = table[stride:] {
		value := table.U64(at[3])
		if table.U32(at[2]) != 0 {
			value = table.U64(at[4])
		}
		vm.fields[constantString(jvm, table.U64(at[0]))+"::"+constantString(jvm, table.U64(at[1]))] = value
	}
	return vm
}

func constantString(m *objfile.Module, addr uint64) string {
	var text [64]byte
	name, _, _ := bytes.Cut(text[:m.Read(text[:], addr)], []byte{0})
	return string(name)
}

// field reads size bytes of a field, under the first of its names that this version has.
// The object is 0 for a static field. It returns 0 for what is absent or unreadable.
func (vm *layout) field(object uint64, size int, names ...string) uint64 {
	for _, name := range names {
		if offset, ok := vm.fields[name]; ok {
			value := make(mutexstate.Block, 8)
			if vm.Memory.Read(value[:size], object+offset) == size {
				return value.U64(0)
			}
		}
	}
	return 0
}

// threads returns the JavaThread objects: an array from JDK 10, and a linked list before.
func (vm *layout) threads() (threads []uint64) {
	limit := uint64(2 * len(vm.Threads))
	if list := vm.field(0, 8, "ThreadsSMRSupport::_java_thread_list"); list != 0 {
		array := vm.Read(vm.field(list, 8, "ThreadsList::_threads"), 8*int(min(vm.field(list, 4, "ThreadsList::_length"), limit)))
		for i := 0; i < len(array); i += 8 {
			threads = append(threads, array.U64(i))
		}
		return threads
	}
	for t := vm.field(0, 8, "Threads::_thread_list"); t != 0 && uint64(len(threads)) < limit; t = vm.field(t, 8, "JavaThread::_next") {
		threads = append(threads, t)
	}
	return threads
}

// threadField reads a pointer that some versions keep in JavaThread and others in its base class.
func (vm *layout) threadField(thread uint64, name string) uint64 {
	return vm.field(thread, 8, "JavaThread::"+name, "Thread::"+name)
}

func (vm *layout) tid(thread uint64) int {
	return int(vm.field(vm.threadField(thread, "_osthread"), 4, "OSThread::_thread_id"))
}

// className returns the name of a Java object's class, or "" if it cannot be told.
func (vm *layout) className(object uint64) string {
	compressed := func(size int, part string) uint64 {
		return vm.field(0, size, "CompressedKlassPointers::_"+part, "CompressedKlassPointers::_narrow_klass._"+part, "Universe::_narrow_klass._"+part)
	}
	class := compressed(8, "base") + vm.field(object, 4, "oopDesc::_metadata._compressed_klass")<<(compressed(4, "shift")&63)
	symbol := vm.field(class, 8, "Klass::_name")
	body := max(vm.fields["Symbol::_body[0]"], vm.fields["Symbol::_body"])
	name := string(vm.Read(symbol+body, int(min(vm.field(symbol, 2, "Symbol::_length"), 200))))
	// Anything else is not a class's name, and may be the program's data.
	if strings.Trim(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_$/[;") != "" {
		return ""
	}
	return strings.ReplaceAll(name, "/", ".")
}
