package java

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"lockspy/diagnose"
	"lockspy/internal/testkit/fixture"
	"lockspy/model"
	"lockspy/ptrace"
	"lockspy/snapshot"
)

type memoryFunc func(b []byte, addr uint64) int

func (f memoryFunc) Read(b []byte, addr uint64) int { return f(b, addr) }

// lookThrough judges a process whose memory is changed as it is read.
func lookThrough(t *testing.T, target *fixture.Process, change func(p *snapshot.Process, b []byte, addr uint64) int) *model.Report {
	t.Helper()
	host := ptrace.NewHost(ptrace.Options{})
	defer host.Close()
	p, err := host.Process(t.Context(), target.PID, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer host.Release(p)
	memory := p.Memory
	p.Memory = memoryFunc(func(b []byte, addr uint64) int { return change(p, b[:memory.Read(b, addr)], addr) })
	r, err := diagnose.Dump(t.Context(), p, diagnose.Options{})
	if err != nil {
		t.Fatal(err)
	}
	var saved bytes.Buffer
	if err := r.WriteJSON(&saved); err != nil {
		t.Fatal(err)
	}
	if _, err := model.Read(&saved); err != nil {
		t.Fatal(err)
	}
	return r
}

// testGarbage takes a JVM of release 25 with compressed references.
func testGarbage(t *testing.T, target *fixture.Process) {
	isLibjvm := func(p *snapshot.Process, addr uint64) bool {
		m := p.Mappings.At(addr)
		// Its zeroed variables follow the part that is mapped from the file.
		for m != nil && m.Path == "" && addr-m.Start < 1<<20 && m.Writable {
			m = p.Mappings.At(m.Start - 1)
		}
		return m != nil && strings.HasSuffix(m.Path, "libjvm.so")
	}
	later := lookThrough(t, target, func(p *snapshot.Process, b []byte, addr uint64) int {
		for i := 0; i+4 <= len(b) && isLibjvm(p, addr); i += 4 {
			if bytes.Equal(b[i:i+4], []byte{25, 0, 0, 0}) {
				b[i] = 99
			}
		}
		return len(b)
	})
	if !hasNote(later, model.UnknownJVM) || len(later.Tasks) > 0 {
		t.Errorf("a later release has %d tasks and the notes %v", len(later.Tasks), later.Notes)
	}
	heapless := lookThrough(t, target, func(_ *snapshot.Process, b []byte, addr uint64) int {
		if 0xfe000000 <= addr && addr < 1<<32 {
			return 0
		}
		return len(b)
	})
	if !hasNote(heapless, model.UnreadableJavaHeap) {
		t.Errorf("without its heap it has the notes %v", heapless.Notes)
	}
	// Words of the JVM's own, out of place, get furthest: they make rings, and objects of the wrong class.
	for seed := range uint64(30) {
		lookThrough(t, target, func(p *snapshot.Process, b []byte, addr uint64) int {
			random, size := rand.New(rand.NewPCG(seed, addr)), 4<<(seed%2)
			for n := seed % 8; n > 0 && len(b) > 64 && !isLibjvm(p, addr); n-- {
				copy(b[random.IntN(len(b)/size)*size:][:size], b[random.IntN(len(b)/size)*size:])
			}
			return len(b)
		})
	}
}

func hasNote(r *model.Report, kind model.NoteKind) bool {
	return slices.ContainsFunc(r.Notes, func(n model.Note) bool { return n.Kind == kind && n.Caveat() != "" })
}
