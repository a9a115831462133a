package recorder

import (
	"hash/fnv"
	"io"
)

// MostPoints is how many instructions threads can switch at.
const MostPoints = 255

// points is struct points of c/scheduler/board.h.
type points struct {
	count uint32
	_     [44]byte
	list  [MostPoints]Point
}

// Point is an instruction at which threads may switch.
type Point struct {
	// Address is as in the file whose ImageOf is Image.
	Address uint64
	Image   uint32
	// Its operand is at Displacement + Base + Index<<Shift. The registers count as in a signal's context, or are -1.
	Displacement               int32
	Base, Index                int8
	Shift, Size                uint8
	Reads, Writes, ThreadLocal bool
	Length                     uint8
	Code                       [24]byte
}

// ImageOf tells one build from another by the start of its first segment, where its layout and its build ID are.
func ImageOf(firstSegment io.Reader) uint32 {
	const header, end = 64, 1024
	sum := fnv.New32a()
	start, _ := io.ReadAll(io.LimitReader(firstSegment, end))
	sum.Write(start[min(header, len(start)):])
	return sum.Sum32()
}
