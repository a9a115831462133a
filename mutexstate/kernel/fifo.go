package kernel

import (
	"bytes"
	"slices"

	"golang.org/x/sys/unix"

	"lockspy/model"
	"lockspy/mutexstate"
	"lockspy/snapshot"
)

// findFIFOsOtherEnd is findOtherEnd for a pipe with a name, which any process may yet open.
func findFIFOsOtherEnd(w *mutexstate.Waiter, wait *mutexstate.Wait, fifo snapshot.Descriptor, isOtherEnd func(snapshot.Descriptor) bool) {
	wait.Detail = "FIFO, " + wait.Detail
	if w.Effort == mutexstate.Quick { // files with a path take a search of the system
		wait.Needs, wait.Partial = []model.Need{{}}, true
		return
	}
	if findOtherEnd(w, wait, fifo, isOtherEnd); len(wait.Needs) == 0 {
		return
	}
	// A server keeps both ends of its FIFO open, or has its parent keep one, only so that clients can come and go.
	need := &wait.Needs[0]
	keepsOpen := func(h model.Holder) bool {
		task, _ := w.Kernel.Task(h.PID)
		name := w.Target.Arch.CallName(task.Call)
		return name == "wait4" || name == "waitid"
	}
	switch {
	case need.Anyone || wait.Mode == model.Reading && slices.ContainsFunc(need.Holders, keepsOpen):
		need.Open, wait.Idle, wait.Fault = true, need.Anyone, ""
	case !need.Open && !wait.Doubt.IsSet():
		wait.Doubt = model.Note{Kind: model.MayBeOpened, Subject: wait.Name}
	}
}

// FIFOOpen recognises the opening of a FIFO, which waits until some process opens the other end.
func FIFOOpen(w *mutexstate.Waiter) *mutexstate.Wait {
	args := w.Thread.Call.Args[:]
	switch w.Thread.Call.Name {
	case "openat":
		args = args[1:]
	case "open":
	default:
		return nil
	}
	if !w.Kernel.IsOpeningFIFO(w.Thread.TID) {
		return nil
	}
	text := make([]byte, unix.PathMax)
	path, _, _ := bytes.Cut(text[:w.Target.Memory.Read(text, args[0])], []byte{0})
	mode := mutexstate.ModeOf(args[1]&unix.O_ACCMODE == unix.O_WRONLY)
	wait := mutexstate.NewWait(model.Key{Kind: model.Pipe, PID: w.Target.PID, Variant: string(mode) + " " + string(path)}, string(path))
	wait.Mode, wait.Detail = mode, "FIFO, whose other end nobody has opened"
	return wait
}
