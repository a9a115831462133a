package vm

// Method is a Java method.
type Method struct {
	Class *Class
	Name  string
	// Addr is that of the JVM's record of it.
	Addr uint64

	constants, bytecode, size uint64
	// lastCalls is nil until lastCall needs it.
	lastCalls map[string]int
}

// method returns the method whose record is at addr, or nil if that is none.
func (vm *VM) method(addr uint64) *Method {
	m, known := vm.methods[addr]
	if known {
		return m
	}
	constants := vm.u64(addr, "Method::_constMethod")
	pool := vm.u64(constants, "ConstMethod::_constants")
	if class := vm.class(vm.u64(pool, "ConstantPool::_pool_holder")); class != nil {
		if name := vm.poolSymbol(pool, vm.u16(constants, "ConstMethod::_name_index")); name != "" {
			m = &Method{class, name, addr, constants, constants + vm.sizes["ConstMethod"], vm.u16(constants, "ConstMethod::_code_size"), nil}
		}
	}
	vm.methods[addr] = m
	return m
}

// Frame is one call of a Java method.
type Frame struct {
	*Method
	// Index is that of the bytecode which it has reached.
	Index int
	// Inlined is set if it was compiled into the next frame.
	Inlined bool

	// locals is where a compiled frame has the list of the places of its variables.
	locals uint64
}

// Source returns the frame's file name and line, as far as its class records them.
func (f Frame) Source() (file string, line int) {
	const hasLines, escape, mostEntries = 1, 0xff, 1 << 16
	vm := f.Class.vm
	if vm.u16(f.constants, "ConstMethod::_flags")&hasLines == 0 {
		return f.Class.sourceFile(), 0
	}
	// The table follows the bytecode. It has steps of index and line, in no order.
	s, index, current, best := stream{vm, f.bytecode + f.size}, 0, 0, -1
	for range mostEntries {
		step := s.byte()
		if step == 0 {
			break
		}
		if step == escape {
			index += s.int()
			current += s.int()
		} else {
			index, current = index+int(step>>3), current+int(step&7)
		}
		if index <= f.Index && (index > best || index == best && index < f.Index) {
			best, line = index, current
		}
	}
	return f.Class.sourceFile(), line
}
