package vm

// WillCall reports whether the frame's method has a virtual call of one with some name, beyond where it stands.
func (f Frame) WillCall(name string) bool { return f.lastCall(name) > f.Index }

// Calls is WillCall for anywhere in the method.
func (f Frame) Calls(name string) bool { return f.lastCall(name) > 0 }

func (m *Method) lastCall(name string) int {
	if m.lastCalls == nil {
		m.lastCalls = m.readCalls()
	}
	return m.lastCalls[name]
}

// readCalls returns the index of the last virtual call of each name. It does not know the sizes of
// instructions, so it may take an operand for a call. That nearly always names nothing.
func (m *Method) readCalls() map[string]int {
	const invokeVirtual, invokeInterface = 182, 185
	calls, code := map[string]int{}, string(m.Class.vm.bytes(m.bytecode, int(m.size)))
	for i := range len(code) - 2 {
		if code[i] == invokeVirtual || code[i] == invokeInterface {
			calls[m.calleeName(uint64(code[i+1])|uint64(code[i+2])<<8)] = i
		}
	}
	return calls
}

// calleeName follows the operand of a call. Linking has made that an index in the pool's cache, whose entries keep the one in the pool.
func (m *Method) calleeName(operand uint64) string {
	vm := m.Class.vm
	pool := vm.u64(m.constants, "ConstMethod::_constants")
	cache := vm.u64(pool, "ConstantPool::_cache")
	index := vm.u16(cache+vm.sizes["ConstantPoolCache"]+operand*vm.sizes["ConstantPoolCacheEntry"], "ConstantPoolCacheEntry::_indices")
	if entries := vm.u64(cache, "ConstantPoolCache::_resolved_method_entries"); entries != 0 { // from JDK 22
		index = vm.u16(entries+8+operand*vm.sizes["ResolvedMethodEntry"], "ResolvedMethodEntry::_cpool_index")
	}
	nameAndType := vm.poolSlot(pool, index) >> 16 & 0xffff
	return vm.poolSymbol(pool, vm.poolSlot(pool, nameAndType)&0xffff)
}
