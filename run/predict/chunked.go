package predict

// chunked is a list that grows without being copied, and so leaves no garbage.
type chunked[T any] struct {
	chunks [][]T
	len    uint32
}

const chunkSize = 1 << 12

func (c *chunked[T]) at(i uint32) *T { return &c.chunks[i/chunkSize][i%chunkSize] }

// add returns the new element's index.
func (c *chunked[T]) add(element T) uint32 {
	if c.len%chunkSize == 0 {
		c.chunks = append(c.chunks, make([]T, 0, min(c.len, chunkSize))) // most lists stay small
	}
	last := &c.chunks[len(c.chunks)-1]
	*last = append(*last, element)
	c.len++
	return c.len - 1
}
