package diagnose

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"testing"

	"lockspy/internal/testkit/fixture"
	"lockspy/model"
	"lockspy/snapshot"
)

// The target's memory and registers may be anything. Small numbers, TIDs and its own pointers get furthest into the decoders.
func TestGarbageGivesASoundReport(t *testing.T) {
	var pids []int
	for _, flags := range [][]string{nil, {"-static", "-s"}} {
		pids = append(pids, fixture.Start(t, fixture.Build(t, "locks/waits.c", flags...), "held_back").Settle().PID)
	}
	for seed := range uint64(400) {
		host := newMeddlingHost(t)
		p, err := host.Process(t.Context(), pids[seed%2], snapshot.KeepStacks)
		if err != nil {
			t.Fatal(err)
		}
		garble(p, seed)
		r, err := Dump(t.Context(), p, Options{})
		if err != nil {
			t.Fatal(err)
		}
		var saved bytes.Buffer
		if err := r.WriteJSON(&saved); err != nil {
			t.Fatal(err)
		}
		if _, err := model.Read(&saved); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		host.Release(p)
	}
}

func garble(p *snapshot.Process, seed uint64) {
	pick := func(random *rand.Rand) uint64 {
		thread := p.Threads[random.IntN(len(p.Threads))]
		sp, _ := thread.Regs.Get(p.Arch.SP)
		return []uint64{0, 1, 2, 3, 0x80, 0x10100, 1<<31 | 16, 1<<32 - 1, 1<<64 - 1, uint64(thread.TID), thread.Call.Args[0], sp + 40, random.Uint64()}[random.IntN(13)]
	}
	random := rand.New(rand.NewPCG(seed, 0))
	for _, thread := range p.Threads {
		op := []uint64{0, 0x80, 0x86, 0x89, 0x109, 0x189}[random.IntN(6)]
		addr := []uint64{thread.Call.Args[0], pick(random)}[random.IntN(4)/3]
		thread.Call = &snapshot.Call{Name: "futex", Args: [6]uint64{addr, op, pick(random), uint64(random.IntN(4) / 3)}}
	}
	memory := p.Memory
	p.Memory = memoryFunc(func(b []byte, addr uint64) int {
		n := memory.Read(b, addr)
		for i := 0; i+4 <= min(n, 64); i += 4 {
			if at := rand.New(rand.NewPCG(seed, addr+uint64(i))); at.IntN(3) == 0 {
				binary.LittleEndian.PutUint32(b[i:], uint32(pick(at)))
			}
		}
		return n
	})
}
