package unwind

import (
	"encoding/binary"
	"slices"
	"testing"

	"lockspy/internal/testkit/fixture"
	"lockspy/objfile"
	"lockspy/ptrace"
	"lockspy/snapshot"
)

// readStacks reads the program stacks.c without a stop, and gives its threads by name.
func readStacks(t testing.TB, flags ...string) (*Unwinder, map[string]*snapshot.Thread) {
	pid := fixture.Start(t, fixture.Build(t, "symbols/stacks.c", flags...)).Settle().PID
	host := ptrace.NewHost(ptrace.Options{NoStop: true})
	t.Cleanup(host.Close)
	process, err := host.Process(t.Context(), pid, snapshot.KeepStacks)
	if err != nil {
		t.Fatal(err)
	}
	threads := map[string]*snapshot.Thread{}
	for _, thread := range process.Threads {
		threads[thread.Name] = thread
	}
	return New(process, objfile.NewStore(objfile.Options{}).Space(process)), threads
}

func TestOnlyAGuessAsksForRegisters(t *testing.T) {
	u, threads := readStacks(t, "-fno-omit-frame-pointer")
	for _, name := range []string{"plain", "switcher", "signalled", "dirty"} {
		stack := u.Walk(threads[name])
		guessed := slices.ContainsFunc(stack.Frames, func(f Frame) bool { return f.Guessed })
		if stack.NeedsRegisters != guessed || u.arch == snapshot.AMD64 && guessed != (name == "dirty") {
			t.Errorf("%s: guessed %v, needs registers %v", name, guessed, stack.NeedsRegisters)
		}
	}
}

func TestAllRegistersBeneathASignal(t *testing.T) {
	u, threads := readStacks(t)
	frames := u.Walk(threads["alternate"]).Frames
	beneath := 1 + slices.IndexFunc(frames, func(f Frame) bool { return f.Signal })
	regs := u.RegistersAt(threads["alternate"], beneath)
	const sigusr2 = 12 // the last argument of tgkill
	if signal, _ := regs.Get(u.arch.CallArgs[2]); regs.PC != frames[beneath].PC || !frames[beneath].Interrupted || signal != sigusr2 {
		t.Errorf("got %+v in %+v", regs, frames[beneath])
	}
}

func TestASignalFrameThatLeadsToItselfEndsTheStack(t *testing.T) {
	u, threads := readStacks(t)
	frames := u.Walk(threads["signalled"]).Frames
	signal := frames[slices.IndexFunc(frames, func(f Frame) bool { return f.Signal })]
	thread, row := *threads["signalled"], signalRow(u.arch)
	sp, _ := thread.Regs.Get(u.arch.SP)
	thread.Stack = make([]byte, signal.SP+uint64(row.Return.Offset)+8-sp)
	u.process.Memory.Read(thread.Stack, sp)
	context := thread.Stack[signal.SP-sp:]
	binary.LittleEndian.PutUint64(context[row.CFA.Offset:], signal.SP)
	binary.LittleEndian.PutUint64(context[row.Return.Offset:], signal.PC)
	if stack := u.Walk(&thread); len(stack.Frames) > len(frames) || stack.Gap == "" {
		t.Errorf("%d frames, gap %q", len(stack.Frames), stack.Gap)
	}
}

// FuzzWalk overwrites a real stack, and moves its pc.
func FuzzWalk(f *testing.F) {
	u, threads := readStacks(f)
	f.Add(int32(0), uint16(0), []byte{})
	f.Add(int32(-77), uint16(24), []byte("\x01\x02\x03\x04\x05\x06\x07\x08\xff"))
	f.Fuzz(func(t *testing.T, shift int32, at uint16, garbage []byte) {
		for _, name := range []string{"signalled", "dirty", "generator"} {
			thread := *threads[name]
			thread.Regs.PC += uint64(shift)
			thread.Stack = slices.Clone(thread.Stack)
			// Moving words about keeps them likely as addresses.
			for i := 0; i+2 <= len(garbage) && len(thread.Stack) >= 16; i += 2 {
				words := len(thread.Stack) / 8
				word := binary.LittleEndian.Uint64(thread.Stack[8*((int(at)+int(garbage[i]))%words):])
				binary.LittleEndian.PutUint64(thread.Stack[8*(i/2%words):], word+uint64(int8(garbage[i+1])))
			}
			stack := u.Walk(&thread)
			if len(stack.Frames) > MaxFrames || len(stack.Frames) == 0 && stack.Gap == "" {
				t.Errorf("%s: %d frames, gap %q", name, len(stack.Frames), stack.Gap)
			}
		}
	})
}

func BenchmarkWalk(b *testing.B) {
	u, threads := readStacks(b)
	for _, name := range []string{"plain", "dirty", "deep"} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			frames := 0
			for b.Loop() {
				frames += len(u.Walk(threads[name]).Frames)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(frames), "ns/frame")
		})
	}
}
