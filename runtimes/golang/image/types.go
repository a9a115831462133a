package image

import (
	"reflect"
	"slices"
	"sort"
	"strconv"
	"strings"
)

// Type is a type's descriptor: an abi.Type.
type Type struct {
	// Name is as reflection gives it, such as "main.Account".
	Name string
	Kind reflect.Kind
	Size uint64

	im     *Image
	at     uint64
	fields []Field
}

// Field is a field of a struct.
type Field struct {
	Name   string
	Offset uint64
	*Type
}

// These are offsets in a descriptor. Its members are a struct's fields, or an interface's methods.
const typeFlags, typeKind, typeName, typeElement, members, memberCount = 20, 23, 40, 48, 56, 64

// kindMask leaves flags out of a kind. The others are among the typeFlags.
const kindMask, hasMethods, extraStar = 31, 1, 2

// TypeAt returns the type whose descriptor is at addr. If there is none, its Kind is invalid and it has no fields.
func (im *Image) TypeAt(addr uint64) *Type {
	if !im.descriptors.Has(addr) {
		return im.noType()
	}
	t := im.types[addr]
	if t == nil {
		r := im.Constants
		t = &Type{Kind: reflect.Kind(r.U8(addr+typeKind) & kindMask), Size: r.U64(addr), im: im, at: addr}
		t.Name = im.nameAt(im.descriptors.Start + uint64(r.U32(addr+typeName)))
		if r.U8(addr+typeFlags)&extraStar != 0 { // it shares its name with the pointer to it
			t.Name = strings.TrimPrefix(t.Name, "*")
		}
		im.types[addr] = t
	}
	return t
}

// KindAt is the Kind of TypeAt, for an address that is most likely of no type.
func (im *Image) KindAt(addr uint64) reflect.Kind {
	if !im.descriptors.Has(addr) {
		return reflect.Invalid
	}
	return reflect.Kind(im.Constants.U8(addr+typeKind) & kindMask)
}

// nameAt reads an abi.Name, which starts with a byte of flags.
func (im *Image) nameAt(addr uint64) string { return im.Constants.countedString(addr + 1) }

// noType returns the type that stands for none.
func (im *Image) noType() *Type { return &Type{im: im} }

// Element returns what a pointer points to, or what an array, a slice or a channel holds.
func (t *Type) Element() *Type {
	switch t.Kind {
	case reflect.Pointer, reflect.Array, reflect.Slice, reflect.Chan:
		return t.im.TypeAt(t.im.Constants.U64(t.at + typeElement))
	default:
		return t.im.noType()
	}
}

// ElementOf returns the type of what a channel carries.
func (im *Image) ElementOf(heap *Reader, channel uint64) *Type {
	return im.TypeAt(heap.U64(channel + im.Chan.Element))
}

// Fields returns the fields of a struct.
func (t *Type) Fields() []Field {
	const fieldSize, typeField, offsetField, most = 24, 8, 16, 1024 // of an abi.StructField
	if t.Kind == reflect.Struct && t.fields == nil {
		r := t.im.Constants
		for i := range min(r.U64(t.at+memberCount), most) {
			at := r.U64(t.at+members) + i*fieldSize
			t.fields = append(t.fields, Field{t.im.nameAt(r.U64(at)), r.U64(at + offsetField), t.im.TypeAt(r.U64(at + typeField))})
		}
	}
	return t.fields
}

// field follows the names of nested fields, and returns the last with its offset from the start.
func (t *Type) field(path string) (found Field, ok bool) {
	name, rest, nested := strings.Cut(path, ".")
	i := slices.IndexFunc(t.Fields(), func(f Field) bool { return f.Name == name })
	if i < 0 {
		return Field{Type: t.im.noType()}, false
	}
	outer := t.Fields()[i]
	if !nested {
		return outer, true
	}
	found, ok = outer.field(rest)
	found.Offset += outer.Offset
	return found, ok
}

// StructsNamed returns the structs whose names have a prefix, such as "main.".
func (im *Image) StructsNamed(prefix string) (structs []*Type) {
	for _, pointer := range im.PointersNamed(prefix) {
		if t := pointer.Element(); t.Kind == reflect.Struct {
			structs = append(structs, t)
		}
	}
	return structs
}

// PointersNamed returns the types of pointers to those whose names have a prefix. The linker lists them, sorted by name.
func (im *Image) PointersNamed(prefix string) (pointers []*Type) {
	const most = 4096
	link := func(i int) *Type {
		return im.TypeAt(im.descriptors.Start + uint64(im.Constants.U32(im.typeLinks+4*uint64(i))))
	}
	first := sort.Search(im.typeLinkCount, func(i int) bool { return link(i).Name >= "*"+prefix })
	for i := first; i < min(im.typeLinkCount, first+most) && strings.HasPrefix(link(i).Name, "*"+prefix); i++ {
		pointers = append(pointers, link(i))
	}
	return pointers
}

// PathTo returns the way to the field or element at an offset whose type fits, such as ".shards[3].mu", and that type. It is "" if there is none.
func (t *Type) PathTo(offset uint64, fits func(*Type) bool) (path string, found *Type) {
	const deepest = 16
	for range deepest {
		if offset == 0 && path != "" && fits(t) {
			return path, t
		}
		i := slices.IndexFunc(t.Fields(), func(f Field) bool { return offset-f.Offset < f.Size })
		switch size := t.Element().Size; {
		case i >= 0:
			f := t.Fields()[i]
			path, t, offset = path+"."+f.Name, f.Type, offset-f.Offset
		case t.Kind == reflect.Array && size > 0:
			path, t, offset = path+"["+strconv.FormatUint(offset/size, 10)+"]", t.Element(), offset%size
		default:
			return "", nil
		}
	}
	return "", nil
}
