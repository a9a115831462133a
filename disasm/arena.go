package disasm

// arena has what a function's graph and ways are made of. They are many, and do not outlast its tracing.
type arena struct {
	effects      pool[effect]
	instructions pool[located]
	nodes        pool[node]
	places       pool[int32]
	blocks       pool[block]
	links        pool[*block]
	edges        pool[edge]

	flows    pool[blockFlow]
	ways     pool[way]
	cells    pool[cell]
	facts    pool[Value]
	lists    pool[*way]
	outLists pool[[]*way]
}

func (a *arena) reset() {
	for _, p := range []interface{ reset() }{&a.effects, &a.instructions, &a.nodes, &a.places, &a.blocks, &a.links, &a.edges, &a.flows, &a.ways, &a.cells, &a.facts, &a.lists, &a.outLists} {
		p.reset()
	}
}

// pool hands out memory that is used again after a reset.
type pool[T any] struct {
	chunks [][]T
	next   int // the first chunk that is unused
	free   []T
}

// take returns n elements, which hold whatever they held before.
func (p *pool[T]) take(n int) []T {
	if n > len(p.free) {
		p.refill(n)
	}
	taken := p.free[:n:n]
	p.free = p.free[n:]
	return taken
}

func (p *pool[T]) refill(n int) {
	const smallest, doublings = 16, 6
	if p.next == len(p.chunks) {
		p.chunks = append(p.chunks, nil)
	}
	if len(p.chunks[p.next]) < n {
		p.chunks[p.next] = make([]T, max(n, 2*len(p.chunks[p.next]), smallest<<min(p.next, doublings)))
	}
	p.free, p.next = p.chunks[p.next], p.next+1
}

func (p *pool[T]) zeros(n int) []T {
	taken := p.take(n)
	clear(taken)
	return taken
}

// copy copies a list, and leaves room for some more elements.
func (p *pool[T]) copy(list []T, spare int) []T {
	return append(p.take(len(list) + spare)[:0], list...)
}

// append is the built-in one, in the pool's memory.
func (p *pool[T]) append(list []T, element T) []T {
	if len(list) == cap(list) {
		list = p.copy(list, len(list)+1)
	}
	return append(list, element)
}

func (p *pool[T]) reset() { p.next, p.free = 0, nil }
