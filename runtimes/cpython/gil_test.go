package cpython

import (
	"fmt"
	"testing"

	"lockspy/internal/testkit/forge"
	"lockspy/model"
	"lockspy/mutexstate"
	"lockspy/runtimes/cpython/heap"
	"lockspy/snapshot"
)

func TestGILIsToldFromOtherCondvars(t *testing.T) {
	const state, descriptor, timeout = forge.Heap, forge.Heap + 0x1000, forge.Heap + 0x2000
	p := forge.New(t, forge.Glibc)
	if Find(p.Target()) != nil {
		t.Error("a C program was taken for Python")
	}
	runtime := p.Symbol("/libpython3.11.so:" + heap.RuntimeSymbol)
	p.Put(runtime, []uint64{5000, state, 1})
	p.Put(state+152, uint64(descriptor))
	p.Put(descriptor+16, uint64(descriptor))
	p.Put(descriptor+snapshot.GlibcTIDOnAMD64, uint32(102))
	waiter := p.AddThread(101, forge.Call("futex", runtime+gilCondvar, mutexstate.OpPrivate, 0, timeout))
	holder := p.AddThread(102, forge.Call("futex", runtime+512, mutexstate.OpPrivate, 0, timeout))

	condvar := func(w *mutexstate.Waiter) *mutexstate.Wait { return w.Object(model.Condvar, w.Addr, 0) }
	pass := p.Pass(mutexstate.Decoders{Futex: []mutexstate.Decoder{condvar}})
	pass.Decode = Find(pass.Target).Decoder(pass, pass.Decode)
	forge.Expect(t, pass.Wait(waiter), "gil the GIL, held by 102")
	forge.Expect(t, pass.Wait(holder), fmt.Sprintf("condvar %#x, timed", runtime+512))
}
