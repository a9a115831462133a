package debuginfo

import "debug/dwarf"

// AtomicNames returns the variables and members in the unit at addr whose type is _Atomic, or an array of such.
// A pointer to one is there as "*name".
func (d *Data) AtomicNames(addr uint64) map[string]bool {
	names := map[string]bool{}
	u, _ := d.unitFor(addr)
	if u == nil {
		return names
	}
	for e := range u.root.descendants() {
		if !e.isVariable() && e.tag != dwarf.TagMember {
			continue
		}
		prefix := ""
		t, ok := e.follow(dwarf.AttrType)
		for hops := 0; ok && hops < maxHops && (t.isAlias() || t.isPointer() || t.tag == dwarf.TagArrayType); hops++ {
			if t.tag == dwarf.TagAtomicType {
				names[prefix+e.name()] = true
				break
			}
			if t.isPointer() {
				prefix = "*"
			}
			t, ok = t.follow(dwarf.AttrType)
		}
	}
	return names
}
