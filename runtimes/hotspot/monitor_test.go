package hotspot

import (
	"testing"

	"lockspy/internal/testkit/forge"
	"lockspy/mutexstate"
)

// forgeJVM returns a JVM whose thread 101 is entering a monitor that 102 owns. Its table of fields has entries of this stride.
func forgeJVM(t *testing.T, stride uint64) *forge.Process {
	const monitor, head, first, second, table = forge.Heap, forge.Heap + 0x100, forge.Heap + 0x200, forge.Heap + 0x300, forge.Heap + 0x1000
	p := forge.New(t, forge.Glibc)
	export := func(name string, value uint64) { p.Put(p.Symbol("/libjvm.so:gHotSpotVMStruct"+name), value) }
	export("s", table)
	export("EntryArrayStride", stride)
	for i, name := range []string{"TypeName", "FieldName", "IsStatic", "Offset", "Address"} {
		export("Entry"+name+"Offset", 8*uint64(i))
	}
	text := func(s string) uint64 {
		addr := p.Symbol("/libjvm.so:" + s)
		p.Put(addr, []byte(s))
		return addr
	}
	p.Put(table, []uint64{
		text("Threads"), text("_thread_list"), 1, 0, head,
		text("JavaThread"), text("_next"), 0, 0, 0,
		text("JavaThread"), text("_osthread"), 0, 8, 0,
		text("Thread"), text("_current_pending_monitor"), 0, 16, 0,
		text("OSThread"), text("_thread_id"), 0, 24, 0,
		text("ObjectMonitor"), text("_owner"), 0, 0, 0,
	})
	p.Put(head, uint64(first))
	p.Put(first, []uint64{second, first, monitor, 101})
	p.Put(second, []uint64{first, second, 0, 102}) // the list is a ring, as garbage may be
	p.Put(monitor, uint64(second))
	p.AddThread(101, nil)
	p.AddThread(102, nil)
	return p
}

func TestMonitorFromForgedTables(t *testing.T) {
	if Find(forge.New(t, forge.Glibc).Target()) != nil {
		t.Error("a C program was taken for a JVM")
	}
	for stride, want := range map[uint64]string{40: "monitor monitor 0x10000, held by 102", 1 << 40: "not mine"} {
		pass := forgeJVM(t, stride).Pass(mutexstate.Decoders{})
		pass.Decode = Find(pass.Target).Decoder(pass, pass.Decode)
		waits := pass.Waits()
		forge.Expect(t, waits[0], want)
		forge.Expect(t, waits[1], "not mine")
	}
}
