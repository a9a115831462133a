package vm

// Local returns the object in a local variable of a frame, if it is an instance of a class. Compiled code keeps only the variables that it has yet to use.
func (s *Stack) Local(frame, index int, class string) Object {
	for _, addr := range s.vm.meanings(s.localWord(frame, index)) {
		if o := s.vm.object(addr); o.Is(class) {
			return o
		}
	}
	return Object{}
}

func (s *Stack) localWord(frame, index int) uint64 {
	at := s.positions[frame]
	if !s.vm.code.interpreter.has(at.PC) {
		return s.compiledLocal(s.Frames[frame], at, index)
	}
	// From JDK 21, and in the heap, a frame has the distance to its variables in place of their address.
	const farthest = 1 << 17
	first := s.at(at.FP - s.vm.bytecodeSlot() + 8)
	if first < farthest {
		first = at.FP + 8*first
	}
	return s.at(first - 8*uint64(index))
}

// compiledLocal reads a scope's list of values, as code/debugInfo.cpp and code/location.hpp write it.
func (s *Stack) compiledLocal(f Frame, at Position, index int) uint64 {
	const location, lastOfOneNumber = 0, 2 // kinds of value
	const typeMask, inRegister, offsetShift = 0xf, 0x10, 5
	values := stream{s.vm, f.locals}
	if values.uint() <= uint64(index) {
		return 0
	}
	for range index {
		if values.uint() > lastOfOneNumber {
			return 0
		}
		values.uint()
	}
	switch kind, place := values.uint(), values.uint(); {
	case kind != location || place&typeMask == 0:
		return 0
	case place&inRegister != 0: // only the frame pointer's register survives a call
		return at.FP
	default:
		return s.at(at.SP + 4*(place>>offsetShift))
	}
}
