package image

import "reflect"

// ItabMethods is the offset of the entries in a runtime.itab, after the interface's type and the value's.
const ItabMethods = 24

// Methods returns the entries of the methods of an interface value, given its first word. That is an
// itab, or in an empty interface a type, of which only pointers are read. Any other word has none.
func (im *Image) Methods(memory *Reader, word uint64) (entries []uint64) {
	const most = 1024
	if iface := im.TypeAt(memory.U64(word)); iface.Kind == reflect.Interface && im.descriptors.Has(memory.U64(word+8)) {
		for i := range min(im.Constants.U64(iface.at+memberCount), most) {
			entries = append(entries, memory.U64(word+ItabMethods+8*i))
		}
		return entries
	}
	// An abi.UncommonType follows the descriptor, and tells where its abi.Methods are.
	const uncommon, countField, offsetField, methodSize, entryField = typeElement + 8, 4, 8, 16, 8
	r := im.Constants
	if im.descriptors.Has(word) && reflect.Kind(r.U8(word+typeKind)&kindMask) == reflect.Pointer && r.U8(word+typeFlags)&hasMethods != 0 {
		first := word + uncommon + uint64(r.U32(word+uncommon+offsetField))
		for i := range uint64(min(uint16(r.U32(word+uncommon+countField)), most)) {
			entries = append(entries, im.Text.Start+uint64(r.U32(first+i*methodSize+entryField)))
		}
	}
	return entries
}

// Methods returns those of a pointer type that the linker has kept.
func (t *Type) Methods() []*Func { return t.im.MethodsOf(t.at) }

// MethodsOf is Methods for a word that is among the constants, with functions in the place of entries.
func (im *Image) MethodsOf(word uint64) (methods []*Func) {
	for _, entry := range im.Methods(im.Constants, word) {
		if f := im.FuncAt(entry); f != nil && f.Entry == entry {
			methods = append(methods, f)
		}
	}
	return methods
}
