package predict

// pile is a list that grows without being copied, and so leaves no garbage.
type pile[T any] struct {
	chunks [][]T
	len    uint32
}

const chunkSize = 1 << 12

func (p *pile[T]) at(i uint32) *T { return &p.chunks[i/chunkSize][i%chunkSize] }

// add returns the new element's index.
func (p *pile[T]) add(element T) uint32 {
	if p.len%chunkSize == 0 {
		p.chunks = append(p.chunks, make([]T, 0, min(p.len, chunkSize))) // most piles stay small
	}
	last := &p.chunks[len(p.chunks)-1]
	*last = append(*last, element)
	p.len++
	return p.len - 1
}
