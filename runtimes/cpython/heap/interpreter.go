package heap

import "iter"

// Interpreter is the main interpreter or a sub-interpreter.
type Interpreter struct {
	h    *Heap
	addr uint64
}

// Interpreters returns those of the process, the newest first.
func (h *Heap) Interpreters() (all []Interpreter) {
	const most = 4096
	for addr := h.word(h.runtime + h.interpreter.first); addr != 0 && len(all) < most; addr = h.word(addr + h.interpreter.next) {
		all = append(all, Interpreter{h, addr})
	}
	return all
}

// ID is 0 for the main interpreter.
func (in Interpreter) ID() uint64 { return in.h.word(in.addr + in.h.interpreter.id) }

// GIL returns the address of the interpreter's GIL, or 0 before 3.12, where the process has only one.
func (in Interpreter) GIL() uint64 {
	if in.h.Minor < 12 {
		return 0
	}
	return in.h.word(in.addr + in.h.interpreter.gil)
}

// Module returns a module that has been imported.
func (in Interpreter) Module(name string) Object { return in.modules().Get(name) }

// Modules yields the names of those that have been imported, with the modules.
func (in Interpreter) Modules() iter.Seq2[Object, Object] { return in.modules().Entries() }

func (in Interpreter) modules() Object { return in.h.At(in.h.word(in.addr + in.h.interpreter.modules)) }

// Sys returns an attribute of the module sys.
func (in Interpreter) Sys(name string) Object {
	return in.h.At(in.h.word(in.addr + in.h.interpreter.sys)).Get(name)
}

// Thread is a PyThreadState. A thread of the kernel has one for each interpreter that it has entered.
type Thread struct {
	h    *Heap
	addr uint64
}

// Threads returns the interpreter's threads.
func (in Interpreter) Threads() (all []Thread) {
	const next = 8
	seen := map[uint64]bool{0: true}
	for addr := in.h.word(in.addr + in.h.interpreter.threads); !seen[addr] && len(all) < mostItems; addr = in.h.word(addr + next) {
		all, seen[addr] = append(all, Thread{in.h, addr}), true
	}
	return all
}

// Ident is threading.get_ident(): the thread's pthread_t.
func (t Thread) Ident() uint64 { return t.h.word(t.addr + t.h.thread.ident) }

// TID returns the ID that the kernel gave the thread, or 0 before 3.11. A fork may leave it out of date.
func (t Thread) TID() int {
	if t.h.Minor < 11 {
		return 0
	}
	return int(t.h.word(t.addr + t.h.thread.ident + 8))
}

// Frames returns the thread's frames, innermost first.
func (t Thread) Frames() []Frame {
	frame := t.h.word(t.addr + t.h.thread.frame)
	switch t.h.Minor { // these point to a _PyCFrame first
	case 11:
		frame = t.h.word(frame + 8)
	case 12:
		frame = t.h.word(frame)
	}
	return t.h.frames(frame)
}

// JoinLock returns the lock that is released when the thread ends. There is none from 3.13.
func (t Thread) JoinLock() Object {
	if t.h.Minor >= 13 {
		return t.h.At(0)
	}
	return t.h.At(t.h.word(t.addr + t.h.thread.joinLock)).Referent()
}

// Joined returns the ident of the thread whose end is told by the event at addr, in a ThreadHandle of 3.13 and later.
func (h *Heap) Joined(addr uint64) uint64 {
	const identToEvent = 25
	return h.word(addr - identToEvent)
}
