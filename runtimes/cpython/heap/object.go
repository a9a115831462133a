package heap

import (
	"slices"
	"strings"
)

// Object is a Python object. One whose Addr is 0 is null: it is absent, or could not be read.
type Object struct {
	h    *Heap
	Addr uint64
}

// At returns the object at an address.
func (h *Heap) At(addr uint64) Object { return Object{h, addr} }

// Exists reports whether the object is neither null nor None.
func (o Object) Exists() bool { return o.Addr != 0 && !o.Is("NoneType") }

// word returns the word at an offset from the end of the header, and field the object that it points to.
func (o Object) word(offset uint64) uint64 {
	if o.Addr == 0 {
		return 0
	}
	return o.h.word(o.body() + offset)
}

func (o Object) field(offset uint64) Object { return o.h.At(o.word(offset)) }

func (o Object) body() uint64 { return o.Addr + o.h.header }

func (o Object) null() Object { return o.h.At(0) }

// PyTypeObject, from the end of the header, and its flags.
const (
	typeName, typeSize, typeFlags, typeMembers, typeBase, typeDict, typeDictOffset, typeMRO = 8, 16, 152, 224, 240, 248, 272, 328

	inlineValues, managedDict, heapType, metatype = 1 << 2, 1 << 4, 1 << 9, 1 << 31

	mostBases = 32
)

// class is what has been read of a type.
type class struct {
	Object
	// names are its own and those of its bases, with their modules.
	names []string
	flags uint64
	// members are the offsets of its slots, and of the fields that C code has published.
	members map[string]uint64
}

func (o Object) class() *class {
	var addr uint64
	if o.Addr != 0 && o.Addr%8 == 0 {
		addr = o.h.word(o.body() - 8)
	}
	c := o.h.types[addr]
	if c == nil {
		c = &class{Object: o.h.At(addr)}
		o.h.types[addr] = c
		// The type of a type is a metatype, which tells one from garbage.
		if addr != 0 && o.h.At(o.h.word(c.body()-8)).word(typeFlags)&metatype != 0 {
			c.read()
		}
	}
	return c
}

func (c *class) read() {
	c.flags = c.word(typeFlags)
	for t := c.Object; t.Addr != 0 && len(c.names) < mostBases; t = t.field(typeBase) {
		name := c.h.cString(t.word(typeName))
		if t.word(typeFlags)&heapType != 0 && !strings.Contains(name, ".") {
			name = t.field(typeDict).Get("__module__").Str() + "." + name
		}
		c.names = append(c.names, name)
	}
}

// member returns the offset of a slot, or 0.
func (c *class) member(name string) uint64 {
	const memberSize, object, objectOrError, mostMembers = 40, 6, 16, 256
	if c.members == nil {
		c.members = map[string]uint64{}
		t := c.Object
		for range c.names {
			first := t.word(typeMembers)
			for m := first; c.h.word(m) != 0 && m < first+mostMembers*memberSize; m += memberSize {
				if kind := c.h.u32(m + 8); kind == object || kind == objectOrError {
					c.members[c.h.cString(c.h.word(m))] = c.h.word(m + 16)
				}
			}
			t = t.field(typeBase)
		}
	}
	return c.members[name]
}

// Is reports whether the object is an instance of one of some types, such as "dict" or "threading.Event".
func (o Object) Is(types ...string) bool {
	return slices.ContainsFunc(o.class().names, func(name string) bool { return slices.Contains(types, name) })
}

// TypeName returns the name of the object's type, without its module.
func (o Object) TypeName() string {
	names := o.class().names
	if len(names) == 0 {
		return ""
	}
	return names[0][strings.LastIndexByte(names[0], '.')+1:]
}

// Attr returns an attribute of the object or its class, as far as that takes no code to run.
func (o Object) Attr(name string) Object {
	c := o.class()
	if len(c.names) == 0 {
		return o.null()
	}
	if offset := c.member(name); offset != 0 {
		return o.h.At(o.h.word(o.Addr + offset))
	}
	if c.flags&metatype != 0 {
		return o.inherited(name)
	}
	if own := o.attributes(c).get(name); own.Addr != 0 {
		return own
	}
	return c.inherited(name)
}

// inherited returns an attribute of a type or its bases.
func (o Object) inherited(name string) Object {
	for i, t := range o.field(typeMRO).Items() {
		if value := t.field(typeDict).Get(name); value.Addr != 0 || i == mostBases {
			return value
		}
	}
	return o.null()
}

// attributes returns an instance's own. From 3.11 their values may have no dict, and their names are then the class's.
func (o Object) attributes(c *class) table {
	h := o.h
	if c.flags&managedDict == 0 || h.Minor < 11 {
		if offset := int64(c.word(typeDictOffset)); offset > 0 {
			return h.At(h.word(o.Addr + uint64(offset))).table()
		}
		return table{h: h}
	}
	const sharedKeys311, sharedKeys = 856, 864
	dict := h.word(o.Addr - 24)
	if h.freeThreaded {
		dict = h.word(o.Addr - 8)
	}
	switch {
	case h.Minor == 11 && dict == 0:
		return h.table(c.word(sharedKeys311), h.word(o.Addr-32))
	case h.Minor == 12 && dict&1 != 0:
		return h.table(c.word(sharedKeys), dict+1)
	case h.Minor >= 13 && dict == 0 && c.flags&inlineValues != 0:
		return h.table(c.word(sharedKeys), o.Addr+c.word(typeSize))
	}
	return h.At(dict).table()
}

// Str returns the text of a string, or "".
func (o Object) Str() string {
	text, known := o.h.strings[o.Addr]
	if !known {
		const isString = 1 << 28
		if o.Addr != 0 && o.h.At(o.h.word(o.body()-8)).word(typeFlags)&isString != 0 {
			text = o.text()
		}
		o.h.strings[o.Addr] = text
	}
	return text
}

func (o Object) text() string {
	h := o.h
	state := o.word(16) >> 2
	if h.freeThreaded && h.Minor >= 14 {
		state >>= 6
	}
	width, compact, ascii := state&7, state&8 != 0, state&16 != 0
	asciiSize, compactSize := uint64(24), uint64(40)
	if h.Minor < 12 {
		asciiSize, compactSize = 32, 56
	}
	data, length := o.body()+compactSize, min(o.word(0), mostText)
	switch {
	case !compact:
		data = h.word(data)
	case ascii:
		return string(h.bytes(o.body()+asciiSize, length))
	}
	runes := make([]rune, 0, length)
	for b := h.bytes(data, length*width); len(b) > 0; b = b[width:] {
		var r rune
		for i := range min(width, 4) {
			r |= rune(b[i]) << (8 * i)
		}
		runes = append(runes, r)
	}
	return string(runes)
}

// Uint returns the low 64 bits of an integer's magnitude, or 0.
func (o Object) Uint() (value uint64) {
	if !o.Is("int") {
		return 0
	}
	digits := o.word(0)
	if o.h.Minor >= 12 {
		digits >>= 3
	}
	for i := range min(digits, 3) {
		value |= uint64(o.h.u32(o.body()+8+4*i)) << (30 * i)
	}
	return value
}

// isIndex reports whether the object is an integer that Uint gives whole.
func (o Object) isIndex() bool {
	const negative = 2
	if o.h.Minor >= 12 {
		return o.Is("int") && o.word(0)&negative == 0 && o.word(0)>>3 <= 2
	}
	return o.Is("int") && o.word(0) <= 2
}

// data returns the contents of a bytes object.
func (o Object) data() []byte {
	if !o.Is("bytes") {
		return nil
	}
	return o.h.bytes(o.body()+16, o.word(0))
}

// Referent returns what a weak reference or a cell points to.
func (o Object) Referent() Object {
	if o.Is("weakref", "weakref.ReferenceType", "cell") {
		return o.field(0)
	}
	return o.null()
}

// Self returns the object that a method is bound to.
func (o Object) Self() Object {
	if o.Is("method", "builtin_function_or_method") {
		return o.field(8)
	}
	return o.null()
}

// function returns the function of a method or a function that is written in Python, or null.
func (o Object) function() Object {
	if o.Is("method") {
		o = o.field(0)
	}
	if !o.Is("function") {
		return o.null()
	}
	return o
}

// Globals returns the dict of a function's module.
func (o Object) Globals() Object {
	if o.h.Minor == 9 {
		return o.function().field(8)
	}
	return o.function().field(0)
}

// Code returns a function's code, or nil.
func (o Object) Code() *Code {
	if o.h.Minor == 9 {
		return o.h.code(o.function().word(0), o.Globals().Addr)
	}
	return o.h.code(o.function().word(32), o.Globals().Addr)
}

// Captured returns the values of the variables that a function has captured.
func (o Object) Captured() (values []Object) {
	for _, cell := range o.Attr("__closure__").Items() {
		values = append(values, cell.Referent())
	}
	return values
}
