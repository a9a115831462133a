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

// Methods returns the functions of the object's class and its bases, or its own if it is a class.
func (o Object) Methods() (methods []Object) {
	t := o.class().Object
	if o.class().flags&metatype != 0 {
		t = o
	} else if len(o.class().names) == 0 {
		return nil
	}
	bases := t.field(typeMRO).Items()
	for _, base := range bases[:min(len(bases), mostBases)] {
		for _, value := range base.field(typeDict).Entries() {
			if value.Code() != nil {
				methods = append(methods, value)
			}
		}
	}
	return methods
}

// Dict returns a module's globals.
func (o Object) Dict() Object { return o.field(0) }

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

// Referent returns what a weak reference or a cell points to.
func (o Object) Referent() Object {
	if o.Is("weakref", "weakref.ReferenceType", "cell") {
		return o.field(0)
	}
	return o.null()
}
