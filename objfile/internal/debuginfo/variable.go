package debuginfo

import (
	"bytes"
	"debug/dwarf"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"lockspy/objfile/internal/wire"
)

// The operations of a location that is a fixed address or offset, DW_OP_*.
const (
	opAddr       = 0x03
	opPlusUconst = 0x23
	opAddrx      = 0xa1
)

// maxSteps bounds the search through a type, whose unions may nest.
const maxSteps = 10_000

// Path returns the way from the variable at addr to the lock that lies offset bytes
// into it, such as ".accounts[3].lock". size is the lock's, or 0 if it is not known.
func (d *Data) Path(addr, offset, size uint64) (path string, ok bool) {
	variable, ok := d.variableAt(addr)
	if !ok {
		return "", false
	}
	if variable, ok = variable.declaration(dwarf.AttrType); !ok {
		return "", false
	}
	path, _ = (&search{size: size}).inTypeOf(variable, offset)
	return path, true
}

// variableAt finds a variable, for which DWARF has no index by address. It decodes only
// those units whose bytes contain the location that the variable must have.
func (d *Data) variableAt(addr uint64) (entry, bool) {
	if d.searches++; d.searches > mostSearches {
		return d.indexedVariable(addr)
	}
	word := binary.LittleEndian.AppendUint64(nil, addr)
	direct, slots := append([]byte{opAddr}, word...), d.addressSlots(word)
	search := func(u *unit) (entry, bool) {
		hasIndex := func(slot uint64) bool {
			location := binary.AppendUvarint([]byte{opAddrx}, (slot-u.addrBase)/8)
			return slot >= u.addrBase && bytes.Contains(u.bytes, append([]byte{byte(len(location))}, location...))
		}
		if bytes.Contains(u.bytes, direct) || u.addrBase != 0 && slices.ContainsFunc(slots, hasIndex) {
			for e := range u.root.descendants() {
				if e.tag == dwarf.TagVariable && e.isAt(addr) {
					return e, true
				}
			}
		}
		return entry{}, false
	}
	for _, start := range slices.Sorted(maps.Keys(d.units)) {
		if e, ok := search(d.units[start]); ok {
			return e, true
		}
	}
	for start, size := range d.allUnits() {
		if d.units[start] != nil || len(slots) == 0 && !bytes.Contains(d.info.Bytes(start, size), direct) {
			continue
		}
		if e, ok := search(d.readUnit(start)); ok {
			d.units[start] = e.unit
			return e, true
		}
	}
	return entry{}, false
}

// addressSlots returns the first few offsets in .debug_addr that hold an address.
func (d *Data) addressSlots(word []byte) (slots []uint64) {
	table := d.addr.Bytes(0, d.addr.Size())
	for from := 0; len(slots) < maxHops; from++ {
		i := bytes.Index(table[from:], word)
		if i < 0 {
			break
		}
		from += i
		slots = append(slots, uint64(from))
	}
	return slots
}

func (e entry) isAt(addr uint64) bool {
	at, ok := e.fixedAddress()
	return ok && at == addr
}

func (e entry) fixedAddress() (addr uint64, ok bool) {
	r := wire.Reader{Data: e.get(dwarf.AttrLocation).block}
	switch {
	case len(r.Data) == 9 && r.Data[0] == opAddr:
		return binary.LittleEndian.Uint64(r.Data[1:]), true
	case r.More() && r.U8() == opAddrx:
		addr = e.unit.indexedAddress(r.ULEB())
		return addr, !r.More()
	default:
		return 0, false
	}
}

// search descends through types towards a lock.
type search struct {
	size  uint64
	steps int
}

// inTypeOf returns the path to an offset in the type of e, and whether it ends at a lock.
func (s *search) inTypeOf(e entry, offset uint64) (path string, isLock bool) {
	t, ok := e.follow(dwarf.AttrType)
	if s.steps++; !ok || s.steps > maxSteps {
		return remainder(offset), false
	}
	if isLockType(t.name()) || offset == 0 && s.size != 0 && t.tag != dwarf.TagArrayType && t.size(maxHops) == s.size {
		return "", true
	}
	switch t.tag {
	case dwarf.TagArrayType:
		return s.inArray(t, offset)
	case dwarf.TagStructType, dwarf.TagClassType, dwarf.TagUnionType:
		return s.inMembers(t, offset)
	default:
		if t.isAlias() {
			return s.inTypeOf(t, offset)
		}
		return remainder(offset), false
	}
}

func (s *search) inArray(array entry, offset uint64) (path string, isLock bool) {
	stride := array.sizeOfType(maxHops)
	counts := array.dimensions()
	if stride == 0 || len(counts) == 0 {
		return remainder(offset), false
	}
	path, isLock = s.inTypeOf(array, offset%stride)
	index := offset / stride
	for _, count := range slices.Backward(counts[1:]) {
		path = fmt.Sprintf("[%d]%s", index%max(count, 1), path)
		index /= max(count, 1)
	}
	return fmt.Sprintf("[%d]%s", index, path), isLock
}

// inMembers tries each member that covers offset, for those of a union overlap.
func (s *search) inMembers(t entry, offset uint64) (path string, isLock bool) {
	path, found := remainder(offset), false
	library := t.isRustLibrary()
	isVariant := func(e entry) bool { return e.tag == dwarf.TagVariantPart || e.tag == dwarf.TagVariant }
	for member := range t.below(isVariant) {
		start, ok := member.memberOffset(t)
		if s.steps++; !ok || offset < start || s.steps > maxSteps {
			continue
		}
		// A size of 0 is one that is not recorded: the type is only declared here.
		size := member.sizeOfType(maxHops)
		if offset-start >= max(size, 1) {
			continue
		}
		inner, isLock := s.inTypeOf(member, offset-start)
		if !library {
			inner = memberStep(member.name()) + inner
		}
		if isLock {
			return inner, true
		}
		if !found || size > 0 && t.tag != dwarf.TagUnionType {
			path, found = inner, true
		}
	}
	return path, false
}

func (e entry) memberOffset(parent entry) (offset uint64, ok bool) {
	if e.tag != dwarf.TagMember && e.tag != dwarf.TagInheritance {
		return 0, false
	}
	switch v := e.get(dwarf.AttrDataMemberLoc); {
	case v.form == 0:
		return 0, parent.tag == dwarf.TagUnionType
	case len(v.block) > 1 && v.block[0] == opPlusUconst:
		return (&wire.Reader{Data: v.block[1:]}).ULEB(), true
	default:
		return v.number, v.block == nil
	}
}

// memberStep is empty for a base class, and for the inner parts of a standard library's types.
func memberStep(name string) string {
	if index, err := strconv.Atoi(strings.TrimPrefix(name, "__")); err == nil {
		return "." + strconv.Itoa(index) // a field of a Rust tuple
	}
	if name == "" || strings.HasPrefix(name, "_M_") || strings.HasPrefix(name, "__") {
		return ""
	}
	return "." + name
}

// isRustLibrary reports whether a type, such as LazyLock or UnsafeCell, has fields that programs never name.
func (e entry) isRustLibrary() bool {
	const rust = 0x1c // DW_LANG_Rust
	if e.unit.root.get(dwarf.AttrLanguage).number != rust {
		return false
	}
	crate, _, _ := strings.Cut(e.qualifiedName(maxHops), "::")
	return slices.Contains([]string{"core", "std", "alloc", "once_cell", "lazy_static"}, crate)
}

func isLockType(name string) bool {
	name, _, _ = strings.Cut(name, "<")
	switch name {
	case "sem_t", "mtx_t", "cnd_t", "once_flag",
		"mutex", "recursive_mutex", "timed_mutex", "recursive_timed_mutex", "shared_mutex", "shared_timed_mutex",
		"condition_variable", "condition_variable_any", "counting_semaphore", "latch", "atomic", "atomic_flag",
		"Mutex", "RwLock", "Condvar", "Barrier", "Once", "ReentrantLock",
		"sync.Mutex", "sync.RWMutex", "sync.Once", "sync.WaitGroup", "sync.Cond",
		"GMutex", "GRecMutex", "GRWLock", "GCond":
		return true
	default:
		return strings.HasPrefix(name, "pthread_") && strings.HasSuffix(name, "_t")
	}
}

func remainder(offset uint64) string {
	if offset == 0 {
		return ""
	}
	return fmt.Sprintf("+%#x", offset)
}

func (e entry) isAlias() bool {
	return slices.Contains([]dwarf.Tag{dwarf.TagTypedef, dwarf.TagConstType, dwarf.TagVolatileType, dwarf.TagAtomicType}, e.tag)
}

// size returns the bytes that a type takes, or 0 if that is not known.
func (e entry) size(hops int) uint64 {
	switch recorded := e.get(dwarf.AttrByteSize); {
	case recorded.form != 0:
		return recorded.number
	case e.tag == dwarf.TagPointerType:
		return 8
	case e.isAlias():
		return e.sizeOfType(hops)
	case e.tag == dwarf.TagArrayType:
		size := e.sizeOfType(hops)
		for _, count := range e.dimensions() {
			size *= count
		}
		return size
	default:
		return 0
	}
}

func (e entry) sizeOfType(hops int) uint64 {
	if t, ok := e.follow(dwarf.AttrType); ok && hops > 0 {
		return t.size(hops - 1)
	}
	return 0
}

func (e entry) dimensions() (counts []uint64) {
	for dimension := range e.children() {
		count := dimension.get(dwarf.AttrCount).number
		if last := dimension.get(dwarf.AttrUpperBound); last.form != 0 {
			count = last.number + 1
		}
		if counts = append(counts, count); len(counts) == maxHops {
			break
		}
	}
	return counts
}
