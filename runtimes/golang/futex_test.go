package golang

import (
	"testing"

	"lockspy/internal/testkit/forge"
	"lockspy/mutexstate"
)

func TestSchedulersFutexIsNoWait(t *testing.T) {
	for _, file := range []string{forge.Program, "/libplugin.so"} {
		p := forge.New(t, forge.Glibc)
		futex := forge.Futex(forge.Heap, mutexstate.OpPrivate, 0)
		idle, inC := p.AddThread(101, futex, file+":runtime.futex"), p.AddThread(102, futex, "syscall")
		if Find(p.Target()) != nil {
			t.Errorf("%s was taken for Go without its section", file)
		}
		p.AddSection(file, ".go.buildinfo")
		pass := p.Pass(mutexstate.Decoders{})
		pass.Decode = Find(pass.Target).Decoder(pass, pass.Decode)
		forge.Expect(t, pass.Wait(idle), "not mine")
		forge.Expect(t, pass.Wait(inC), "futex 0x10000, up to anyone")
	}
}
