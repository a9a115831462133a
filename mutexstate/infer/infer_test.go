package infer

import (
	"encoding/binary"
	"slices"
	"testing"

	"lockspy/internal/testkit/forge"
	"lockspy/model"
	"lockspy/mutexstate"
)

func TestHolderIsBetweenLockAndUnlock(t *testing.T) {
	const lock, other = forge.Heap, forge.Heap + 64
	for _, e := range []struct {
		name, first string
		argument    uint32
		want        string
	}{
		{"took it", "pthread_mutex_lock", lock, "mutex 0x10000, ownerless, held by 102"},
		{"took another", "pthread_mutex_lock", other, "mutex 0x10000, ownerless, up to anyone"},
		{"released it", "pthread_mutex_unlock", lock, "mutex 0x10000, ownerless, up to anyone"},
		{"only points to it", "puts", lock, "mutex 0x10000, ownerless, up to anyone"},
	} {
		t.Run(e.name, func(t *testing.T) {
			p := forge.New(t, forge.Musl)
			work := p.Symbol("/app:work")
			setArgument := binary.LittleEndian.AppendUint32([]byte{0xbf}, e.argument) // mov $argument, %edi
			call := func(code []byte, function string) []byte {
				p.Put(p.Symbol(function), byte(0xc3)) // ret
				return binary.LittleEndian.AppendUint32(append(code, 0xe8), uint32(p.Symbol(function)-work)-uint32(len(code)+5))
			}
			// The nop puts the return from pause at forge.ReturnAt.
			code := call(append(call(slices.Clone(setArgument), e.first), 0x90), "pause")
			p.Put(work, append(call(append(code, setArgument...), "pthread_mutex_unlock"), 0xc3))
			p.AddThread(101, forge.Futex(lock, mutexstate.OpPrivate, 2), "syscall")
			p.AddThread(102, forge.Call("pause"), "pause", "/app:work")

			ownerless := func(w *mutexstate.Waiter) *mutexstate.Wait { return w.Ownerless(model.Mutex, w.Addr, 4) }
			pass := p.Pass(mutexstate.Decoders{Futex: []mutexstate.Decoder{ownerless}})
			waits := pass.Waits()
			New(pass.Target).Infer(waits)
			forge.Expect(t, waits[0], e.want)
		})
	}
}
