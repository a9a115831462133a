package golang

import (
	"encoding/binary"
	"reflect"
	"slices"
	"strings"

	"lockspy/runtimes/golang/image"
)

// Code does not say whom a call through an interface or a func value will reach, but memory has the values that
// it could be made with. This file searches for one that would end a wait, outwards from the globals and some stacks.
// It knows neither the bounds of objects nor their types, so it goes by whole pages, and the code of each find decides.

const (
	heapPage = 8192
	// mostHeapPages and mostStoredCalls bound one search.
	mostHeapPages, mostStoredCalls = 8192, 1 << 17
)

// storedCall is a func value, or a method of an interface value.
type storedCall struct {
	*image.Func
	closure, receiver uint64
}

// holdings are what a search has found.
type holdings struct {
	stored []storedCall
	// isBoxed has the channels that are in an interface value or a reflect.Value.
	isBoxed map[uint64]bool
	// isCutShort is set if it has met a bound.
	isCutShort bool
}

// wordBits has a bit for each word of a page.
type wordBits [heapPage / 8 / 64]uint64

type storedSearch struct {
	*reading
	holdings
	// near is some address in the heap.
	near uint64
	// targets has the words that something points to, by their pages. queue has those pages in the order of reading.
	targets map[uint64]*wordBits
	queue   []uint64
	// functions and methods have the program's own: by their entries, and by the first word of an interface value.
	functions map[uint64]*image.Func
	methods   map[uint64][]*image.Func
	found     map[storedCall]bool
}

// searchHeap returns what the globals, the timers or some goroutines lead to.
func (r *reading) searchHeap(from []*goroutine, near uint64) holdings {
	s := &storedSearch{
		reading: r, holdings: holdings{isBoxed: map[uint64]bool{}}, near: near, targets: map[uint64]*wordBits{},
		functions: map[uint64]*image.Func{}, methods: map[uint64][]*image.Func{}, found: map[storedCall]bool{},
	}
	for _, closure := range r.callbacks {
		s.reach(closure)
	}
	for _, variables := range []image.Range{r.image.Data, r.image.BSS} {
		s.reachAll(variables)
	}
	for _, g := range from {
		if len(g.frames) > 0 {
			s.reachAll(image.Range{Start: g.sp, End: g.sp + g.frames[len(g.frames)-1].offset})
		}
	}
	page := make([]byte, heapPage+8) // an interface value may end on the next
	for i := 0; i < len(s.queue) && len(s.found) < mostStoredCalls; i++ {
		s.scan(s.queue[i], page[:r.Memory.Read(page, s.queue[i])])
	}
	for c := range s.found {
		if c.closure == 0 || s.isTarget(c.closure) { // or else it is garbage, or a mere address of code
			s.stored = append(s.stored, c)
		}
	}
	slices.SortFunc(s.stored, func(a, b storedCall) int { return strings.Compare(a.Name, b.Name) })
	s.isCutShort = len(s.queue) == mostHeapPages || len(s.found) >= mostStoredCalls || len(s.methods) >= mostStoredCalls
	return s.holdings
}

// inHeap goes by distance, for the runtime puts its arenas side by side.
func (s *storedSearch) inHeap(addr uint64) bool {
	const farthest = 1 << 37
	return addr-s.near+farthest < 2*farthest
}

func (s *storedSearch) reachAll(r image.Range) {
	for at := r.Start &^ (heapPage - 1); at < r.End && len(s.queue) < mostHeapPages; at += heapPage {
		s.reach(at)
	}
}

// reach notes a pointer, and queues its page.
func (s *storedSearch) reach(addr uint64) {
	start := addr &^ (heapPage - 1)
	targets := s.targets[start]
	if targets == nil {
		if len(s.queue) == mostHeapPages || s.Mappings.At(addr) == nil {
			return
		}
		targets = new(wordBits)
		s.targets[start], s.queue = targets, append(s.queue, start)
	}
	targets[addr%heapPage/8/64] |= 1 << (addr / 8 % 64)
}

// isTarget reports whether something points to this word of the heap. No closure lies among the globals.
func (s *storedSearch) isTarget(addr uint64) bool {
	targets := s.targets[addr&^(heapPage-1)]
	return s.inHeap(addr) && targets != nil && targets[addr%heapPage/8/64]>>(addr/8%64)&1 != 0
}

func (s *storedSearch) scan(start uint64, page []byte) {
	for i := 0; i+8 <= min(len(page), heapPage); i += 8 {
		word, next := binary.LittleEndian.Uint64(page[i:]), uint64(0)
		if i+16 <= len(page) {
			next = binary.LittleEndian.Uint64(page[i+8:])
		}
		switch {
		case word%8 != 0 || word == 0:
		case s.image.Text.Has(word): // a closure starts with its function
			if f := s.function(word); f != nil {
				s.found[storedCall{Func: f, closure: start + uint64(i)}] = true
			}
		case s.image.IsConstant(word):
			if f := s.function(s.heap.U64(word)); f != nil { // one that has captured nothing
				s.found[storedCall{Func: f}] = true
			}
			s.addMethods(word, next)
			if s.inHeap(next) && len(s.isBoxed) < mostStoredCalls && s.image.KindAt(word) == reflect.Chan {
				s.isBoxed[next] = true
			}
		case s.inHeap(word):
			s.reach(word)
		case s.inHeap(next) && s.Mappings.At(word) != nil: // the runtime makes some tables of methods outside its heap
			s.addMethods(word, next)
		}
	}
}

func (s *storedSearch) addMethods(table, receiver uint64) {
	if receiver == 0 {
		return
	}
	methods, known := s.methods[table]
	if !known && len(s.methods) < mostStoredCalls {
		for _, entry := range s.image.Methods(s.heap, table) {
			if f := s.function(entry); f != nil {
				methods = append(methods, f)
			}
		}
		s.methods[table] = methods
	}
	for _, f := range methods {
		s.found[storedCall{Func: f, receiver: receiver}] = true
	}
}

// function returns the one that starts at an address, if it may act on the program's objects. Of the standard library's, only an io.Pipe's do.
func (s *storedSearch) function(entry uint64) *image.Func {
	f, known := s.functions[entry]
	if known || !s.image.Text.Has(entry) {
		return f
	}
	if f = s.image.FuncAt(entry); f != nil && (f.Entry != entry || !s.isOwn(f) && !strings.HasPrefix(f.Name, "io.")) {
		f = nil
	}
	s.functions[entry] = f
	return f
}
