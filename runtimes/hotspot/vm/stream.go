package vm

// stream reads the compressed integers of HotSpot's tables of fields, lines and scopes. It yields zeros at unreadable memory.
type stream struct {
	vm *VM
	at uint64
}

func (s *stream) byte() uint64 {
	s.at++
	return s.vm.uint(s.at-1, 1)
}

// uint reads up to five bytes, of which all but the last are high. From JDK 20 no byte is zero.
func (s *stream) uint() (sum uint64) {
	const firstHigh = 192
	var excluded uint64
	if s.vm.Release >= 20 {
		excluded = 1
	}
	for i := range 5 {
		b := s.byte()
		if sum += (max(b, excluded) - excluded) << (6 * i); b < firstHigh {
			break
		}
	}
	return uint64(uint32(sum))
}

func (s *stream) int() int {
	zigzag := int(s.uint())
	return zigzag>>1 ^ -(zigzag & 1)
}
