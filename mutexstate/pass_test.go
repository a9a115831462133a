package mutexstate_test

import (
	"testing"

	"golang.org/x/sys/unix"

	"lockspy/internal/testkit/forge"
	"lockspy/model"
	"lockspy/mutexstate"
)

type list = []mutexstate.Decoder

func notMine(*mutexstate.Waiter) *mutexstate.Wait  { return nil }
func mine(w *mutexstate.Waiter) *mutexstate.Wait   { return w.Ownerless(model.Once, w.Addr, 4) }
func broken(w *mutexstate.Waiter) *mutexstate.Wait { return w.Broken(model.RWLock, w.Addr) }

func TestFirstAnswerCounts(t *testing.T) {
	for want, decoders := range map[string]mutexstate.Decoders{
		"once 0x10000, ownerless, up to anyone": {Futex: list{notMine}, Glibc: list{notMine, mine, broken}},
		"broken rwlock 0x10000":                 {Futex: list{broken, mine}, Glibc: list{mine}},
		"futex 0x10000, up to anyone":           {Glibc: list{notMine}, Musl: list{mine}, Call: list{mine}, NoCall: list{mine}},
	} {
		p := forge.New(t, forge.Glibc)
		thread := p.AddThread(101, forge.Futex(forge.Heap, mutexstate.OpPrivate, 0), "unnamed")
		forge.Expect(t, p.Pass(decoders).Wait(thread), want)
	}
}

func TestWaitersShareTheResource(t *testing.T) {
	p := forge.New(t, forge.Glibc)
	for tid, function := range []string{"here", "here", "there"} {
		p.AddThread(101+tid, forge.Futex(forge.Heap, mutexstate.OpPrivate, 0), function)
	}
	waits := p.Pass(mutexstate.Decoders{Futex: list{mine}}).Waits()
	if waits[0] != waits[1] || waits[0] == waits[2] || waits[0].Resource != waits[2].Resource {
		t.Errorf("got %+v, %+v and %+v", waits[0], waits[1], waits[2])
	}
}

func TestOnlyTheProgramsHandlersCount(t *testing.T) {
	for signal, want := range map[unix.Signal]bool{unix.SIGSEGV: false, unix.SIGINT: false, unix.SIGHUP: true, unix.SIGTERM: true} {
		p := forge.New(t, forge.Glibc)
		p.Caught = 1<<(unix.SIGINT-1) | 1<<(signal-1)
		target := p.Target()
		target.RuntimeOwns = func(s unix.Signal) bool { return s == unix.SIGINT }
		if got := target.CatchesSignals(); got != want {
			t.Errorf("with a handler for %v: got %t", signal, got)
		}
	}
}
