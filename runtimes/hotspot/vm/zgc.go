package vm

import (
	"math/bits"

	"lockspy/snapshot"
)

// zgc follows ZGC's references. Each has a colour, which tells whether its object may have moved since it
// was last used. Those of parked threads often have, and then a forwarding table has the new address.
type zgc struct {
	vm           *VM
	generational bool
	// prefix starts the names of its types. JDK 21 and 22 keep the older collector under X.
	prefix        string
	globals, heap uint64
	// tables are the forwarding tables: the young generation's and the old one's, or else the only one.
	tables [2]uint64
}

const granuleShift = 21

func (vm *VM) readZGC(generational bool) *zgc {
	z := &zgc{vm: vm, generational: generational, prefix: "Z"}
	if !generational && vm.has("XCollectedHeap::_heap") {
		z.prefix = "X"
	}
	z.globals = vm.u64(0, z.prefix+"GlobalsForVMStructs::_instance_p")
	z.heap = vm.u64(0, "Universe::_collectedHeap") + vm.fields[z.prefix+"CollectedHeap::_heap"]
	if !generational {
		z.tables[0] = z.heap + vm.fields[z.prefix+"Heap::_forwarding_table"]
		return z
	}
	// The generations are not exported. They lie in the heap's own record, and each starts with its number,
	// pointers to the page allocator and the page table, and a forwarding table no longer than the page table.
	allocator, pages := z.heap+vm.fields["ZHeap::_page_allocator"], z.heap+vm.fields["ZHeap::_page_table"]
	for at := z.heap; at < z.heap+min(vm.sizes["ZHeap"], 1<<20); at += 8 {
		if id := vm.uint(at, 1); id < 2 && vm.word(at+8) == allocator && vm.word(at+16) == pages && vm.word(at+24)-1 < vm.word(pages) {
			z.tables[id] = at + 24
		}
	}
	return z
}

func (z *zgc) global(name string) uint64 {
	return z.vm.word(z.vm.u64(z.globals, z.prefix+"GlobalsForVMStructs::_"+z.prefix+name))
}

// address returns where the object of a coloured reference is now.
func (z *zgc) address(reference uint64) uint64 {
	if reference == 0 {
		return 0
	}
	if z.generational {
		return z.generationalAddress(reference)
	}
	bad := z.global("AddressBadMask")
	if reference&bad == 0 {
		return reference
	}
	good := z.global("AddressGoodMask")
	offset := reference &^ (good | bad)
	if z.vm.has("ZPage::_forwarding") {
		return good | z.forwardInPage(offset)
	}
	return good | z.forward(z.tables[0], offset)
}

// generationalAddress decodes the colour in the low 16 bits. One of the upper four of those is set, or on arm64
// clear. Its index has a bit for each generation, which flips whenever that generation starts to move objects.
func (z *zgc) generationalAddress(reference uint64) uint64 {
	const young, old, remembered = 1, 2, 0x30
	colour, good := reference>>12&0xf, z.global("PointerLoadGoodMask")>>12&0xf
	addr := reference >> (13 + bits.TrailingZeros64(colour))
	if z.vm.arch == snapshot.ARM64 {
		colour, addr = colour^0xf, reference>>16
	}
	if addr == 0 || bits.OnesCount64(colour) != 1 {
		return 0
	}
	mask := z.global("AddressOffsetMask")
	offset := addr & mask
	switch flipped := bits.TrailingZeros64(colour) ^ bits.TrailingZeros64(good); {
	case flipped == 0:
		return addr
	case flipped == young, flipped != old && reference&remembered != remembered && z.forwarding(z.tables[0], offset) != 0:
		return addr&^mask | z.forward(z.tables[0], offset)
	default:
		return addr&^mask | z.forward(z.tables[1], offset)
	}
}

// candidates returns where the object of a reference without a colour may be now, the likeliest first. Stacks have those.
func (z *zgc) candidates(addr uint64) (places [3]uint64) {
	mask := z.global("AddressOffsetMask")
	for generation, table := range z.tables {
		if moved := addr&^mask | z.forward(table, addr&mask); moved != addr {
			places[generation] = moved
		}
	}
	places[2] = addr
	return places
}

// has reports whether an address may lie in the heap, where all have one bit set above their offset.
func (z *zgc) has(addr uint64) bool {
	mask := z.global("AddressOffsetMask")
	if mask == 0 { // it is a constant up to JDK 12
		mask = 1<<42 - 1
	}
	return bits.OnesCount64(addr&^mask) == 1
}

func (z *zgc) forwarding(table, offset uint64) uint64 {
	return z.vm.word(z.vm.u64(table, z.prefix+"GranuleMapForForwarding::_map") + 8*(offset>>granuleShift))
}

const mostProbes = 1024

// forward returns the new offset of an object, which is the old one unless it has been moved.
func (z *zgc) forward(table, offset uint64) uint64 {
	const inUse, offsetBits = 1, 45
	vm, forwarding := z.vm, z.forwarding(table, offset)
	if forwarding == 0 {
		return offset
	}
	index := (offset - vm.u64(forwarding, z.prefix+"Forwarding::_virtual")) >> vm.u64(forwarding, z.prefix+"Forwarding::_object_alignment_shift")
	entries, length := forwarding+vm.sizes[z.prefix+"Forwarding"], vm.u64(forwarding, z.prefix+"Forwarding::_entries")
	for probe := range min(length, mostProbes) {
		entry := vm.word(entries + 8*((spread(index)+probe)&(length-1)))
		if entry&inUse == 0 {
			break
		}
		if entry>>(offsetBits+1) == index {
			return entry >> 1 & (1<<offsetBits - 1)
		}
	}
	return offset
}

// forwardInPage is forward for JDK 11 and 12, where each page has its own table.
func (z *zgc) forwardInPage(offset uint64) uint64 {
	const relocating, offsetBits, empty, smallShift, mediumShift = 1, 42, ^uint64(0), 3, 12
	vm := z.vm
	page := vm.word(vm.u64(z.heap, "ZHeap::_pagetable") + 8*(offset>>granuleShift))
	if page&relocating == 0 {
		return offset
	}
	page &^= relocating
	index := offset - vm.u64(page, "ZPage::_virtual")
	if vm.field(page, "ZPage::_type", 1) == vm.constants["ZPageTypeSmall"] {
		index >>= smallShift
	} else {
		index >>= mediumShift
	}
	table := page + vm.fields["ZPage::_forwarding"]
	entries, length := vm.u64(table, "ZForwardingTable::_table"), vm.u64(table, "ZForwardingTable::_size")
	for probe := range min(length, mostProbes) {
		entry := vm.word(entries + 8*((spread(index)+probe)&(length-1)))
		if entry == empty {
			break
		}
		if entry>>offsetBits == index {
			return entry & (1<<offsetBits - 1)
		}
	}
	return offset
}

// spread is Thomas Wang's 32-bit hash, by which the tables place their entries.
func spread(index uint64) uint64 {
	h := uint32(index)
	h = h<<15 - h - 1
	h = (h ^ h>>12) * 5
	h = (h ^ h>>4) * 2057
	return uint64(h ^ h>>16)
}
