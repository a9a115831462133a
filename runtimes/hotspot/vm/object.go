package vm

import (
	"encoding/binary"
	"iter"
	"slices"
	"unicode/utf16"
)

// heap is how the JVM lays out objects and refers to them.
type heap struct {
	narrow, narrowClasses, compactHeaders bool
	base, shift, classBase, classShift    uint64
	// forwards is set for Shenandoah, where a reference may lead to an old copy whose header points to the new one.
	forwards bool
	// z is set for ZGC.
	z *zgc
}

func (vm *VM) readHeap() heap {
	set := vm.flags("UseCompressedOops", "UseCompressedClassPointers", "UseCompactObjectHeaders", "UseShenandoahGC", "UseZGC", "ZGenerational")
	h := heap{
		narrow: set["UseCompressedOops"], narrowClasses: set["UseCompressedClassPointers"], compactHeaders: set["UseCompactObjectHeaders"],
		base: vm.u64(0, "CompressedOops::_base"), shift: vm.u32(0, "CompressedOops::_shift"),
		classBase: vm.u64(0, "CompressedKlassPointers::_base"), classShift: vm.u32(0, "CompressedKlassPointers::_shift"),
		forwards: set["UseShenandoahGC"],
	}
	if set["UseZGC"] {
		h.z = vm.readZGC(set["ZGenerational"] || vm.Release >= 24)
	}
	return h
}

// Object is a Java object. The zero Object is null, and also stands for what could not be read. All its fields are null or zero.
type Object struct {
	Addr  uint64
	Class *Class
}

// object returns the object at a plain address.
func (vm *VM) object(addr uint64) Object {
	const forwarded, classInHeader = 3, 42
	if addr == 0 || addr%8 != 0 {
		return Object{}
	}
	h, header := &vm.heap, vm.word(addr)
	if h.forwards && header&forwarded == forwarded && header != forwarded {
		addr = header &^ forwarded
		header = vm.word(addr)
	}
	class := vm.word(addr + 8)
	if h.compactHeaders {
		class = h.classBase + header>>classInHeader<<h.classShift
	} else if h.narrowClasses {
		class = h.classBase + uint64(uint32(class))<<h.classShift
	}
	if c := vm.class(class); c != nil {
		return Object{addr, c}
	}
	return Object{}
}

// wide returns the object of a reference that is not compressed.
func (vm *VM) wide(reference uint64) Object { return vm.object(vm.heap.plain(reference)) }

// plain returns the address in a reference that is not compressed.
func (h *heap) plain(reference uint64) uint64 {
	if h.z != nil {
		return h.z.address(reference)
	}
	return reference
}

// follow returns the address in a reference that lies in the heap.
func (vm *VM) follow(at uint64) uint64 {
	if !vm.heap.narrow {
		return vm.heap.plain(vm.word(at))
	}
	if reference := vm.uint(at, 4); reference != 0 {
		return vm.heap.base + reference<<vm.heap.shift
	}
	return 0
}

// load returns the object of a reference that lies in the heap.
func (vm *VM) load(at uint64) Object { return vm.object(vm.follow(at)) }

// root returns the object that the value of a field in one of the JVM's own structures refers to.
func (vm *VM) root(field string, reference uint64) Object {
	if vm.handles[field] {
		reference = vm.word(reference)
	}
	return vm.wide(reference)
}

// IsNull reports whether there is no object.
func (o Object) IsNull() bool { return o.Class == nil }

// Is reports whether the object is an instance of a class.
func (o Object) Is(class string) bool { return o.Class.Extends(class) }

// Has reports whether the object has a field of this name.
func (o Object) Has(field string) bool { return o.Class.field(field) != nil }

// Ref returns the object that a path of fields leads to.
func (o Object) Ref(path ...string) Object {
	for _, name := range path {
		o = o.Get(o.Class.field(name))
	}
	return o
}

// Get returns the object in a field.
func (o Object) Get(f *Field) Object {
	if f == nil || !f.IsReference || o.IsNull() {
		return Object{}
	}
	return o.Class.vm.load(o.Addr + f.offset)
}

// Int returns the number in a field.
func (o Object) Int(field string) int64 { return o.number(o.Class.field(field)) }

func (o Object) number(f *Field) int64 {
	if f == nil || f.IsReference || o.IsNull() {
		return 0
	}
	unused := 64 - 8*f.size
	return int64(o.Class.vm.uint(o.Addr+f.offset, f.size)) << unused >> unused
}

// References yields the instance fields that are not null.
func (o Object) References() iter.Seq2[*Field, Object] {
	return func(yield func(*Field, Object) bool) {
		for c := o.Class; c != nil; c = c.Super {
			fields := c.Fields()
			for i := range fields {
				if f := &fields[i]; !f.Static {
					if value := o.Get(f); !value.IsNull() && !yield(f, value) {
						return
					}
				}
			}
		}
	}
}

// Len returns the length of an array, or 0.
func (o Object) Len() int {
	if o.IsNull() || !o.Class.IsArray() {
		return 0
	}
	offset := uint64(16)
	if h := &o.Class.vm.heap; h.compactHeaders {
		offset = 8
	} else if h.narrowClasses {
		offset = 12
	}
	return max(int(int32(o.Class.vm.uint(o.Addr+offset, 4))), 0)
}

func (o Object) element(i int) uint64 {
	return o.Addr + uint64(o.Class.layout>>16&0xff) + uint64(i)<<(o.Class.layout&3)
}

// At returns an element of an array of objects.
func (o Object) At(i int) Object {
	if i < 0 || i >= o.references() {
		return Object{}
	}
	return o.Class.vm.load(o.element(i))
}

// references is Len for an array of objects, and 0 for any other.
func (o Object) references() int {
	const objectArray = -2
	if o.IsNull() || o.Class.layout>>30 != objectArray {
		return 0
	}
	return o.Len()
}

// Elements yields the objects among the first so many elements of an array. They come in the order of their addresses, which is the quickest to read.
func (o Object) Elements(most int) iter.Seq[Object] {
	return func(yield func(Object) bool) {
		var addresses []uint64
		for i := range min(o.references(), most) {
			if addr := o.Class.vm.follow(o.element(i)); addr != 0 {
				addresses = append(addresses, addr)
			}
		}
		slices.Sort(addresses)
		for _, addr := range addresses {
			if !yield(o.Class.vm.object(addr)) {
				return
			}
		}
	}
}

// Text returns the start of a String, or of an array of characters.
func (o Object) Text() string {
	const longest = 256
	array := o
	if o.Is("java.lang.String") {
		array = o.Ref("value")
	}
	if array.IsNull() || array.Class.Name != "[B" && array.Class.Name != "[C" {
		return ""
	}
	isLatin1 := array.Class.Name == "[B" && o.Int("coder") == 0
	b := array.Class.vm.bytes(array.element(0), min(array.Len(), longest)<<(array.Class.layout&1))
	units := make([]uint16, 0, len(b))
	if isLatin1 {
		for _, latin1 := range b {
			units = append(units, uint16(latin1))
		}
	} else {
		for ; len(b) >= 2; b = b[2:] {
			units = append(units, binary.LittleEndian.Uint16(b))
		}
	}
	return string(utf16.Decode(units))
}

// Mirrored returns the class that a java.lang.Class object stands for, or nil.
func (o Object) Mirrored() *Class {
	if !o.Is("java.lang.Class") {
		return nil
	}
	vm := o.Class.vm
	return vm.class(vm.word(o.Addr + vm.u32(0, "java_lang_Class::_klass_offset")))
}
