package debuginfo

import "debug/dwarf"

// PathThrough is Path for a lock in what the pointer at addr points to. It is "" unless it ends at a lock.
func (d *Data) PathThrough(addr, offset, size uint64) string {
	if variable, ok := d.variableAt(addr); ok {
		if pointer, ok := variable.follow(dwarf.AttrType); ok && pointer.tag == dwarf.TagPointerType {
			if path, isLock := (&search{size: size}).inTypeOf(pointer, offset); isLock {
				return path
			}
		}
	}
	return ""
}

// LocalTypes returns the names of the types of the parameters and variables of the function at addr, in their order.
func (d *Data) LocalTypes(addr uint64) (names []string) {
	function, ok := d.functionAt(addr)
	if !ok {
		return nil
	}
	for e := range function.descendants() {
		if e.tag != dwarf.TagVariable && e.tag != dwarf.TagFormalParameter {
			continue
		}
		if declared, ok := e.declaration(dwarf.AttrType); ok {
			if t, ok := declared.follow(dwarf.AttrType); ok {
				names = append(names, t.name())
			}
		}
	}
	return names
}
