package vm

import (
	"cmp"
	"encoding/binary"
)

// Collections returns how many have begun, and whether one has stopped the world. It reads both anew.
func (vm *VM) Collections() (count uint32, isActive bool) {
	heap := vm.u64(0, "Universe::_collectedHeap")
	read := func(offset uint64, size int) uint32 {
		var b [4]byte
		if offset != 0 {
			vm.source.Read(b[:size], heap+offset)
		}
		return binary.LittleEndian.Uint32(b[:])
	}
	active := cmp.Or(vm.fields["CollectedHeap::_is_stw_gc_active"], vm.fields["CollectedHeap::_is_gc_active"])
	return read(vm.fields["CollectedHeap::_total_collections"], 4), read(active, 1) != 0
}
