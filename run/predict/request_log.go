package predict

import "lockspy/run/trace"

// requestLog keeps a process's requests, oldest first, in twelve bytes each. A program that has many locks
// does the same with each of them, so all but the wanted lock and the last that is held is a shared form.
type requestLog struct {
	entries chunked[entry]
	forms   chunked[form]
	recent  [512]uint32 // forms, by their hash
}

// entry has the numbers of its form and locks. A lock that it lacks is 0.
type entry struct {
	form, held, wanted uint32
}

type form struct {
	*Moment
	stack, heldStack, heldEpoch uint64
	mode, heldMode              trace.Mode
	below                       *Hold
	wait                        *Wait
}

// add logs a request of the thread, at its present moment and with its present holds.
func (t *Thread) add(stack uint64, wanted *Lock, mode trace.Mode, wait *Wait) {
	p, log := t.Process, &t.Process.requests
	t.noteOrder(wanted)
	var e entry
	var f form // filled in where it lies: a literal would be copied, which stalls the processor
	f.Moment, f.stack, f.mode, f.wait = t.now, stack, mode, wait
	if wanted != nil {
		e.wanted = wanted.number
	}
	if last := len(t.holds) - 1; last >= 0 {
		held := &t.holds[last]
		e.held, f.heldStack, f.heldEpoch, f.heldMode, f.below = held.Lock.number, held.Stack, held.Epoch, held.Mode, t.chain(last)
	}
	recent := &log.recent[mix(stack+uint64(t.Number), f.heldStack)%uint64(len(log.recent))]
	if *recent >= log.forms.len || *log.forms.at(*recent) != f {
		*recent = log.forms.add(f)
		p.work++
	}
	e.form = *recent
	log.entries.add(e)
}

// unpacked is room for a Request and its last hold.
type unpacked struct {
	Request
	held Hold
}

// unpack returns the i-th request, which lies in the given room.
func (p *Process) unpack(i uint32, room *unpacked) *Request {
	e := p.requests.entries.at(i)
	f := p.requests.forms.at(e.form)
	room.Request = Request{Moment: f.Moment, Stack: f.stack, Lock: p.locks.at(e.wanted), Wait: f.wait, Mode: f.mode, index: i}
	if e.held != 0 {
		room.held = Hold{Lock: p.locks.at(e.held), Stack: f.heldStack, Epoch: f.heldEpoch, Mode: f.heldMode, below: f.below}
		room.Holds = &room.held
	}
	return &room.Request
}
