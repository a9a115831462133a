package vm

import (
	"cmp"
	"iter"
	"slices"
	"strings"
	"unicode"
)

// Class is a Java class, or the class of an array.
type Class struct {
	// Name is as Class.getName gives it.
	Name  string
	Super *Class

	vm   *VM
	addr uint64
	// layout is Klass::_layout_helper: an instance's size, or for an array a negative number with the places of its elements.
	layout    int32
	declared  []Field
	byName    map[string]*Field
	constants map[string]int64
}

// Field is a field of a Java class.
type Field struct {
	Name        string
	Static      bool
	IsReference bool

	offset uint64
	size   int
}

// class returns the class whose Klass is at addr, or nil if that is none.
func (vm *VM) class(addr uint64) *Class {
	const deepest = 256
	return vm.classWithin(addr, deepest)
}

func (vm *VM) classWithin(addr uint64, depth int) *Class {
	if c, known := vm.classes[addr]; known || depth == 0 {
		return c
	}
	// Every class descends from Object, which tells it from other memory.
	if root := vm.u64(0, "vmClasses::Object"); root == 0 || addr%8 != 0 || vm.u64(addr, "Klass::_primary_supers[0]") != root {
		return nil
	}
	var c *Class
	if name := vm.symbol(vm.u64(addr, "Klass::_name")); name != "" {
		c = &Class{Name: strings.ReplaceAll(name, "/", "."), vm: vm, addr: addr, layout: int32(vm.u32(addr, "Klass::_layout_helper"))}
		c.Super = vm.classWithin(vm.u64(addr, "Klass::_super"), depth-1)
	}
	vm.classes[addr] = c
	return c
}

// symbol returns a name from HotSpot's table of them, or "" if it does not look like one and so may be the program's data.
func (vm *VM) symbol(addr uint64) string {
	const longest = 1024
	name, known := vm.symbols[addr]
	if !known {
		if length := vm.u16(addr, "Symbol::_length"); length <= longest {
			name = string(vm.bytes(addr+vm.fields["Symbol::_body[0]"], int(length)))
		}
		if strings.ContainsFunc(name, func(r rune) bool { return unicode.IsControl(r) || r == unicode.ReplacementChar }) {
			name = ""
		}
		vm.symbols[addr] = name
	}
	return name
}

// poolSlot returns an entry of a constant pool.
func (vm *VM) poolSlot(pool, index uint64) uint64 {
	return vm.word(pool + vm.sizes["ConstantPool"] + 8*index)
}

// poolSymbol returns a name in a constant pool, where JDK 8 tags some with the lowest bit.
func (vm *VM) poolSymbol(pool, index uint64) string { return vm.symbol(vm.poolSlot(pool, index) &^ 1) }

func (c *Class) pool() uint64 { return c.vm.u64(c.addr, "InstanceKlass::_constants") }

// IsArray reports whether this is the class of an array.
func (c *Class) IsArray() bool { return c.layout < 0 }

// Extends reports whether the class has this name, or a superclass has.
func (c *Class) Extends(name string) bool {
	for ; c != nil; c = c.Super {
		if c.Name == name {
			return true
		}
	}
	return false
}

// Mirror returns the java.lang.Class object, which has the static fields.
func (c *Class) Mirror() Object {
	return c.vm.root("Klass::_java_mirror", c.vm.u64(c.addr, "Klass::_java_mirror"))
}

// Static returns the object in a static field. The class may be nil.
func (c *Class) Static(name string) Object {
	if f := c.declares(name, true); f != nil {
		return c.Mirror().Get(f)
	}
	return Object{}
}

// Constant returns the number in a static final field, and whether there is such a field. The class may be nil.
func (c *Class) Constant(name string) (value int64, exists bool) {
	if c == nil {
		return 0, false
	}
	if c.constants == nil {
		c.constants = map[string]int64{}
		for _, f := range c.Fields() {
			if f.Static && !f.IsReference {
				c.constants[f.Name] = c.Mirror().number(&f)
			}
		}
	}
	value, exists = c.constants[name]
	return value, exists
}

func (c *Class) declares(name string, static bool) *Field {
	for i := range c.Fields() {
		if f := &c.declared[i]; f.Name == name && f.Static == static {
			return f
		}
	}
	return nil
}

// field finds an instance field. A superclass goes first, because a program's subclass may hide one of the JDK's fields.
func (c *Class) field(name string) *Field {
	if c == nil {
		return nil
	}
	found, known := c.byName[name]
	if known {
		return found
	}
	found = cmp.Or(c.Super.field(name), c.declares(name, false))
	if c.byName == nil {
		c.byName = map[string]*Field{}
	}
	c.byName[name] = found
	return found
}

// Fields returns the fields that the class itself declares, and those that the JVM has added to it.
func (c *Class) Fields() []Field {
	if c == nil || c.IsArray() {
		return nil
	}
	if c.declared == nil {
		if c.declared = []Field{}; c.vm.has("InstanceKlass::_fieldinfo_stream") {
			c.readFieldStream()
		} else {
			c.readFieldArray()
		}
	}
	return c.declared
}

const mostFields = 1 << 16

// readFieldArray reads six u2 for each field. After those comes one more for each field with a generic signature.
func (c *Class) readFieldArray() {
	const slots, injected, generic, tagBits = 6, 0x400, 0x800, 2
	array := c.vm.u64(c.addr, "InstanceKlass::_fields")
	length := min(c.vm.uint(array, 4), slots*mostFields)
	for i := uint64(0); i+slots <= length; i += slots {
		slot := func(n uint64) uint64 { return c.vm.uint(array+4+2*(i+n), 2) }
		access := slot(0)
		if access&generic != 0 {
			length--
		}
		c.addField(slot(1), slot(2), (slot(5)<<16|slot(4))>>tagBits, access, access&injected != 0)
	}
}

// readFieldStream reads the packed form of JDK 21 and later.
func (c *Class) readFieldStream() {
	const initialised, injected, generic, contended = 1 << 0, 1 << 1, 1 << 2, 1 << 4
	s := stream{c.vm, c.vm.u64(c.addr, "InstanceKlass::_fieldinfo_stream") + 4}
	for range min(s.uint()+s.uint(), mostFields) {
		name, signature, offset, access, flags := s.uint(), s.uint(), s.uint(), s.uint(), s.uint()
		for _, optional := range [...]uint64{initialised, generic, contended} {
			if flags&optional != 0 {
				s.uint()
			}
		}
		c.addField(name, signature, offset, access, flags&injected != 0)
	}
}

func (c *Class) addField(name, signature, offset, access uint64, injected bool) {
	const static = 0x8
	symbol := func(index uint64) string {
		if injected {
			return c.vm.symbol(c.vm.word(c.vm.fields["Symbol::_vm_symbols[0]"] + 8*index))
		}
		return c.vm.poolSymbol(c.pool(), index)
	}
	f := Field{Name: symbol(name), Static: access&static != 0, offset: offset}
	switch kind := symbol(signature); kind {
	case "":
		return
	case "Z", "B":
		f.size = 1
	case "C", "S":
		f.size = 2
	case "I", "F":
		f.size = 4
	case "J", "D":
		f.size = 8
	default:
		f.IsReference = true
	}
	c.declared = append(c.declared, f)
}

// sourceFile returns the name of the class's source file, or "".
func (c *Class) sourceFile() string {
	index := c.vm.u16(c.addr, "InstanceKlass::_source_file_name_index") | c.vm.u16(c.pool(), "ConstantPool::_source_file_name_index")
	if index == 0 {
		return ""
	}
	return c.vm.poolSymbol(c.pool(), index)
}

// Uses returns the classes that this one's code has used so far.
func (c *Class) Uses() (used []*Class) {
	const resolvedClass = 7
	vm, pool := c.vm, c.pool()
	tags := vm.bytes(vm.u64(pool, "ConstantPool::_tags")+4, int(uint16(vm.u32(pool, "ConstantPool::_length"))))
	for i, tag := range slices.Clone(tags) {
		if tag != resolvedClass {
			continue
		}
		addr := vm.poolSlot(pool, uint64(i))
		if table := vm.u64(pool, "ConstantPool::_resolved_klasses"); table != 0 {
			addr = vm.word(table + 8 + 8*(addr&0xffff))
		}
		if other := vm.class(addr); other != nil {
			used = append(used, other)
		}
	}
	return used
}

// descendants yields the address of every Klass that extends a well-known one, the nearest first.
func (vm *VM) descendants(root string) iter.Seq[uint64] {
	const mostClasses = 1 << 20
	return func(yield func(uint64) bool) {
		queue, seen := []uint64{vm.u64(vm.u64(0, root), "Klass::_subklass")}, map[uint64]bool{0: true}
		for ; len(queue) > 0 && len(seen) < mostClasses; queue = queue[1:] {
			for addr := queue[0]; !seen[addr]; addr = vm.u64(addr, "Klass::_next_sibling") {
				if seen[addr] = true; !yield(addr) {
					return
				}
				queue = append(queue, vm.u64(addr, "Klass::_subklass"))
			}
		}
	}
}

// Classes returns all that are loaded.
func (vm *VM) Classes() (classes []*Class) {
	for addr := range vm.descendants("vmClasses::Object") {
		if c := vm.class(addr); c != nil {
			classes = append(classes, c)
		}
	}
	return classes
}

// ClassNamed searches the loaded classes for one, and returns nil if there is none.
func (vm *VM) ClassNamed(name string) *Class {
	name = strings.ReplaceAll(name, ".", "/")
	for addr := range vm.descendants("vmClasses::Object") {
		if symbol := vm.u64(addr, "Klass::_name"); vm.u16(symbol, "Symbol::_length") == uint64(len(name)) && vm.symbol(symbol) == name {
			return vm.class(addr)
		}
	}
	return nil
}

// HasVirtualThreads reports whether the program has ever made one. It is much cheaper than ClassNamed.
func (vm *VM) HasVirtualThreads() bool {
	for addr := range vm.descendants("vmClasses::Thread") {
		if c := vm.class(addr); c != nil && c.Name == "java.lang.VirtualThread" {
			return vm.field(addr, "InstanceKlass::_init_state", 1) == vm.constants["InstanceKlass::fully_initialized"]
		}
	}
	return false
}

// Initialisation is a class whose static initialiser has been started and has not finished.
type Initialisation struct {
	Class *Class
	// Thread is the address of the JavaThread that runs it.
	Thread uint64
}

// Addr returns the address of the JVM's record of the class.
func (c *Class) Addr() uint64 { return c.addr }

// Initialisations searches all classes for those that are being initialised.
func (vm *VM) Initialisations() (found []Initialisation) {
	for addr := range vm.descendants("vmClasses::Object") {
		if int32(vm.u32(addr, "Klass::_layout_helper")) > 0 && vm.field(addr, "InstanceKlass::_init_state", 1) == vm.constants["InstanceKlass::being_initialized"] {
			if c := vm.class(addr); c != nil {
				found = append(found, Initialisation{c, vm.u64(addr, "InstanceKlass::_init_thread")})
			}
		}
	}
	return found
}

// HasLock reports whether other threads wait on this object for the initialisation to finish.
// The mirror keeps it, in a field that differs between releases.
func (i Initialisation) HasLock(lock Object) bool {
	for _, value := range i.Class.Mirror().References() {
		if value == lock {
			return true
		}
	}
	return false
}

// HasFutex reports whether other threads sleep on this futex for the initialisation to finish.
// From JDK 19 to 22, some builds have a native monitor for that, in the word before the thread.
func (i Initialisation) HasFutex(addr uint64) bool {
	const monitorSize = 104
	vm := i.Class.vm
	return addr-vm.word(i.Class.addr+vm.fields["InstanceKlass::_init_thread"]-8) < monitorSize
}
