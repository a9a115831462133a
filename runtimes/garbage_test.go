package runtimes_test

import (
	"encoding/binary"
	"math/rand/v2"
	"path/filepath"
	"testing"

	"lockspy/diagnose"
	"lockspy/internal/testkit/fixture"
	"lockspy/objfile"
	"lockspy/ptrace"
	"lockspy/snapshot"
)

// garbled replaces one word in so many with a small number, a huge one, a pointer to itself or one of its neighbours.
type garbled struct {
	snapshot.Memory
	seed   uint64
	rarity int
}

func (g garbled) Read(b []byte, addr uint64) int {
	n := g.Memory.Read(b, addr)
	random := rand.New(rand.NewPCG(g.seed, addr))
	for i := 8 * random.IntN(g.rarity); i+8 <= n; i += 8 * (1 + random.IntN(2*g.rarity)) {
		neighbour := binary.LittleEndian.Uint64(b[8*random.IntN(n/8):])
		words := []uint64{0, uint64(random.IntN(256)), 1<<20 - 1, 1<<64 - 1, addr + uint64(i), neighbour, neighbour, random.Uint64()}
		binary.LittleEndian.PutUint64(b[i:], words[random.IntN(len(words))])
	}
	return n
}

// expectReports judges a program through many kinds of garbage.
func expectReports(t *testing.T, command ...string) {
	t.Helper()
	host := ptrace.NewHost(ptrace.Options{})
	defer host.Close()
	p, err := host.Process(t.Context(), fixture.Start(t, command...).Settle().PID, snapshot.KeepStacks)
	if err != nil {
		t.Fatal(err)
	}
	options := diagnose.Options{Files: objfile.NewStore(objfile.Options{})}
	for seed := range 12 {
		copied := *p
		copied.Memory = garbled{p.Memory, uint64(seed), 20 << (seed % 4 * 2)}
		if r, err := diagnose.Dump(t.Context(), &copied, options); err != nil || len(r.Threads) != len(p.Threads) {
			t.Fatalf("%q, seed %d: %v", command, seed, err)
		}
	}
}

func TestPythonsHeapMayBeGarbage(t *testing.T) {
	for _, version := range []string{"3.9", "3.14"} {
		python := filepath.Join(fixture.Prepared(t, "python-"+version), "bin/python3")
		for script, scenario := range map[string]string{"threads.py": "self_dump", "tasks.py": "crossed", "callbacks.py": "other_protocol"} {
			expectReports(t, python, "-B", fixture.Path("python/"+script), scenario)
		}
	}
}

// The tables of a PIE are read from memory, so they are garbled too.
func TestGosHeapMayBeGarbage(t *testing.T) {
	for _, mode := range []string{"exe", "pie"} {
		binary := filepath.Join(t.TempDir(), "stored")
		fixture.Run(t, "env", "CGO_ENABLED=0", "go", "build", "-C", fixture.Path("golang"), "-buildvcs=false", "-buildmode="+mode, "-o", binary, "./stored")
		expectReports(t, binary, "elsewhere")
	}
}
