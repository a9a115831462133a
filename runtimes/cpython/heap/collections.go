package heap

import "iter"

// table is the keys of a dict with their values.
type table struct {
	h *Heap
	// keys is a PyDictKeysObject. Its entries, of a size, end with a key and a value.
	keys, entries, size, count uint64
	// values is set if they lie apart from the keys.
	values uint64
}

type keyName struct {
	keys uint64
	name string
}

func (o Object) table() table {
	const isDict = 1 << 29
	if o.Addr == 0 || o.h.At(o.h.word(o.body()-8)).word(typeFlags)&isDict == 0 {
		return table{h: o.h}
	}
	return o.h.table(o.word(16), o.word(24))
}

func (h *Heap) table(keys, values uint64) table {
	t := table{h: h, keys: keys, size: 24, values: values}
	if h.Minor < 11 {
		slots, width := h.word(keys+8), uint64(1)
		for width < 8 && slots >= 1<<(8*width) {
			width *= 2
		}
		t.entries, t.count = keys+40+slots*width, h.word(keys+32)
	} else {
		t.entries, t.count = keys+32+1<<h.u8(keys+9), h.word(keys+24)
		if hasOnlyStrings := h.u8(keys+10) != 0; hasOnlyStrings {
			t.size = 16
		}
	}
	if h.Minor >= 13 && values != 0 {
		t.values += 8
	}
	if t.count > mostItems {
		t.count = 0
	}
	return t
}

func (t table) key(i uint64) Object { return t.h.At(t.h.word(t.entries + (i+1)*t.size - 16)) }

func (t table) value(i uint64) Object {
	if t.values != 0 {
		return t.h.At(t.h.word(t.values + 8*i))
	}
	return t.h.At(t.h.word(t.entries + (i+1)*t.size - 8))
}

func (t table) get(name string) Object {
	index, known := t.h.indexes[keyName{t.keys, name}]
	if !known {
		index = -1
		for i := uint64(0); i < t.count && index < 0 && !t.h.IsSpent(); i++ {
			if key := t.key(i); key.word(0) == uint64(len(name)) && key.Str() == name {
				index = int(i)
			}
		}
		t.h.indexes[keyName{t.keys, name}] = index
	}
	if index < 0 {
		return t.h.At(0)
	}
	return t.value(uint64(index))
}

// Get returns a dict's value for a name.
func (o Object) Get(name string) Object { return o.table().get(name) }

// Entries yields the keys and values of a dict.
func (o Object) Entries() iter.Seq2[Object, Object] {
	return func(yield func(Object, Object) bool) {
		t := o.table()
		for i := uint64(0); i < t.count && !t.h.IsSpent(); i++ {
			if value := t.value(i); value.Addr != 0 && !yield(t.key(i), value) {
				return
			}
		}
	}
}

// item returns o[key] for a key that is a string or an integer which is not negative, or is the very object that a dict has.
func (o Object) item(key Object) Object {
	switch {
	case key.Is("str"):
		return o.Get(key.Str())
	case key.isIndex():
		return o.itemAt(key.Uint())
	}
	return o.find(func(k Object) bool { return k.Addr == key.Addr })
}

func (o Object) itemAt(index uint64) Object {
	switch {
	case !o.Is("tuple", "list"):
		return o.find(func(k Object) bool { return k.isIndex() && k.Uint() == index })
	case index >= o.word(0):
		return o.null()
	case o.Is("tuple"):
		return o.h.At(o.h.word(o.tupleItems() + 8*index))
	default:
		return o.h.At(o.h.word(o.word(8) + 8*index))
	}
}

// find returns a dict's value for the first key that passes a test.
func (o Object) find(is func(key Object) bool) Object {
	const longest = 1 << 12
	if o.table().count <= longest {
		for key, value := range o.Entries() {
			if is(key) {
				return value
			}
		}
	}
	return o.null()
}

// Len returns the size of a dict, tuple, list or set. That of a set counts what has been removed too.
func (o Object) Len() uint64 { return o.word(0) }

// Items returns the contents of a tuple, list, set, deque or SimpleQueue.
func (o Object) Items() []Object {
	h := o.h
	switch {
	case o.Is("tuple"):
		return h.array(o.tupleItems(), o.word(0), 8)
	case o.Is("list"):
		return h.array(o.word(8), o.word(0), 8)
	case o.Is("set", "frozenset"):
		return h.array(o.word(24), o.word(16)+1, 16) // a removed item leaves a dummy, which is of no type that is asked for
	case o.Is("collections.deque"):
		return o.dequeItems()
	case o.Is("_queue.SimpleQueue") && h.Minor >= 13:
		return h.array(o.word(24), o.word(32), 8) // a ring, whose empty places are null
	case o.Is("_queue.SimpleQueue") && o.field(16).Is("list"):
		return o.field(16).Items() // those that were taken are None
	}
	return nil
}

func (o Object) tupleItems() uint64 {
	if o.h.Minor >= 14 {
		return o.body() + 16
	}
	return o.body() + 8
}

// array returns those of some evenly spaced pointers that are not null.
func (h *Heap) array(first, count, step uint64) (items []Object) {
	for i := uint64(0); i < count && count <= mostItems && !h.IsSpent(); i++ {
		if addr := h.word(first + i*step); addr != 0 {
			items = append(items, h.At(addr))
		}
	}
	return items
}

func (o Object) dequeItems() (items []Object) {
	const blockLength = 64
	block, skip, left := o.word(8), o.word(24), min(o.word(0), mostItems)
	for block != 0 && left > 0 && skip < blockLength {
		count := min(left, blockLength-skip)
		items = append(items, o.h.array(block+8+8*skip, count, 8)...)
		block, skip, left = o.h.word(block+8+8*blockLength), 0, left-count
	}
	return items
}
