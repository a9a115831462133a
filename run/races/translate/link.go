package translate

import (
	"bufio"
	"io"
	"slices"
	"sort"
)

// link is the distance of a jump or call in the copy.
type link struct {
	target uint64 // in the original
	end    uint32 // of the distance
	isCall bool
}

func (t *translator) branch(target uint64, isCall bool, opcode ...byte) {
	t.bytes(opcode...)
	t.word(0)
	t.links = append(t.links, link{target, t.here(), isCall})
}

// fill sets the distance in some code, which lies at an offset in the copy.
func (l link) fill(code []byte, offset int64, to uint32) {
	le.PutUint32(code[int64(l.end)-offset-4:], to-l.end)
}

// linkPart fills in the links whose targets are known by now, and returns the others.
func (t *translator) linkPart() (open []link) {
	open = slices.DeleteFunc(t.links, func(l link) bool {
		var to uint32
		var known bool
		if l.isCall {
			to, known = t.entrances[l.target]
		} else if i := sort.Search(len(t.places), func(i int) bool { return uint64(t.places[i].original) > l.target }); i > 0 {
			to, known = t.places[i-1].copied, t.standsFor(t.places[i-1], l.target)
		}
		if known {
			l.fill(t.out, t.flushed, to)
		}
		return known
	})
	return slices.Clone(open)
}

// standsFor reports whether a jump to an address may go to a place's copy. Older libraries jump
// over the lock prefix while there is one thread, and it does no harm then.
func (t *translator) standsFor(p place, address uint64) bool {
	const lock = 0xf0
	var first [1]byte
	start := uint64(p.original)
	return address == start || address == start+1 && p.length > 1 && t.binary.Read(first[:], start) == 1 && first[0] == lock
}

// linkRest gives each open link its destination. A call of what is no function's
// start gets an entrance, and a jump to what has no copy gets a way out.
func (t *translator) linkRest() error {
	copies, err := t.copiesOfTargets()
	if err != nil {
		return err
	}
	for i := range t.parts {
		p := &t.parts[i]
		for _, l := range p.links {
			to, known := copies[l.target]
			switch entrance, hasEntrance := t.entrances[l.target]; {
			case l.isCall && hasEntrance:
				to = entrance
			case l.isCall:
				t.entrances[l.target] = t.here()
				t.entrance()
				t.jumpTo(l.target, to, known)
				to = t.entrances[l.target]
			case !known:
				to = t.here()
				t.leaveFor(l.target)
			}
			p.destinations = append(p.destinations, to)
		}
	}
	return nil
}

func (t *translator) jumpTo(target uint64, copied uint32, hasCopy bool) {
	if !hasCopy {
		t.leaveFor(target)
		return
	}
	t.bytes(jump)
	t.word(copied - (t.here() + 4))
}

// copiesOfTargets finds the copies that the open links need, in one pass over the places.
func (t *translator) copiesOfTargets() (map[uint64]uint32, error) {
	var targets []uint64
	for _, p := range t.parts {
		for _, l := range p.links {
			if _, hasEntrance := t.entrances[l.target]; !l.isCall || !hasEntrance {
				targets = append(targets, l.target)
			}
		}
	}
	slices.Sort(targets)
	copies, places := map[uint64]uint32{}, bufio.NewReaderSize(t.savedPlaces(), partSize)
	var record [placeSize]byte
	for range t.placeCount {
		if _, err := io.ReadFull(places, record[:]); err != nil {
			return nil, err
		}
		for p := placeOf(record[:]); len(targets) > 0 && targets[0] < uint64(p.original)+uint64(p.length); targets = targets[1:] {
			if t.standsFor(p, targets[0]) {
				copies[targets[0]] = p.copied
			}
		}
	}
	return copies, nil
}
