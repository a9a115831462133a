package disasm

// startThread returns the ID of the thread that a call starts, which says what it runs. Many threads start in a
// function that only calls another. That one gets there through the heap, and is taken to be the last that the code named.
func (w *walk) startThread(on *way, action Action, entry Value, pc uint64) Value {
	const runSlot = 16 // of _M_run in the virtual table of a std::thread::_State
	image := w.tracer.image
	var given Value
	if action.IsMethod {
		entry = Value{}
	}
	for _, addr := range on.mentioned {
		if run, _, ok := image.Link(addr + runSlot); action.IsMethod && entry == (Value{}) && ok && image.IsEntry(run) {
			entry = constant(int64(run))
		} else if given == (Value{}) && entry != constant(int64(addr)) && image.IsEntry(addr) {
			given = constant(int64(addr))
		}
	}
	clear(on.mentioned[:])
	return w.value(term{origin: started, at: pc, left: entry, right: given})
}

// withGivenFunction completes the ID of a thread that a wrapper has started with the function among the wrapper's arguments.
func (f *Function) withGivenFunction(s *state, id Value, image Image) Value {
	if !id.is(started) || id.term.right != (Value{}) {
		return id
	}
	for _, register := range f.arguments {
		given := s.get(register)
		if addr, ok := given.Constant(); ok && given != id.term.left && image.IsEntry(addr) {
			return f.value(term{origin: started, at: id.term.at, left: id.term.left, right: given})
		}
	}
	return id
}
