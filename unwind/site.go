package unwind

import (
	"sync"

	"lockspy/disasm"
	"lockspy/objfile"
	"lockspy/objfile/cfi"
)

// site is what is known about one pc, worked out once for all threads.
type site struct {
	siteKey
	isCode bool
	module *objfile.Module // nil in generated code
	row    *cfi.Row        // from a table; nil if there is none
	role   role

	// These read the code, which most sites never need.
	epilogue  func() (row *cfi.Row, endless bool)
	frameSize func() (int64, bool)
	call      func() (target uint64, ok bool)
}

// role marks the code that begins or switches a stack, where no table says so.
type role uint8

const (
	ordinary role = iota
	startsThread
	goCallsC
)

type siteKey struct {
	pc          uint64
	interrupted bool
}

func (s *site) isSignal() bool { return s.row != nil && s.row.Signal }

func (k siteKey) address() uint64 { return Frame{PC: k.pc, Interrupted: k.interrupted}.Address() }

func (u *Unwinder) siteAt(pc uint64, interrupted bool) *site {
	key := siteKey{pc, interrupted}
	const golden = 0x9e3779b97f4a7c15 // spreads a pc over the top byte
	recent := &u.recent[pc*golden>>56]
	if s := recent.Load(); s != nil && s.siteKey == key {
		return s
	}
	known, ok := u.sites.Load(key)
	if !ok {
		known, _ = u.sites.LoadOrStore(key, u.newSite(key))
	}
	s := known.(*site)
	recent.Store(s)
	return s
}

func (u *Unwinder) newSite(key siteKey) *site {
	s := &site{siteKey: key, isCode: u.mayBeCode(key.pc)}
	if s.isCode {
		s.module = u.space.Module(key.pc)
	}
	if s.module != nil {
		s.isCode = s.module.IsCode(key.address()) || u.process.Mappings.At(key.pc).Executable
		if s.module.IsGo() {
			u.describeGo(s)
		}
		if s.row == nil {
			s.row = s.module.Row(key.address())
		}
	}
	// A trampoline's own table, if it has one, may restore only some registers.
	if code := u.code(s.module); s.isCode && code.IsSignalReturn(key.pc) {
		s.row, s.role = signalRow(u.arch), ordinary
	} else if s.isCode && s.row == nil && code.EndsThread(key.pc) {
		s.role = startsThread
	}
	s.epilogue = sync.OnceValues(func() (*cfi.Row, bool) { return u.code(s.module).Epilogue(key.pc, !key.interrupted) })
	s.call = sync.OnceValues(func() (uint64, bool) { return u.code(s.module).CallBefore(key.pc) })
	s.frameSize = sync.OnceValues(func() (int64, bool) {
		bias := s.module.Bias
		return u.code(s.module).FrameSize(s.row.Start+bias, s.row.End+bias, key.address())
	})
	return s
}

// mayBeCode judges by the mapping alone, so it opens no file. gcore records no permissions for code.
func (u *Unwinder) mayBeCode(addr uint64) bool {
	m := u.process.Mappings.At(addr)
	return m != nil && (m.Executable || u.process.Dumped && m.Path != "" && !m.Writable)
}

// code reads a module's code from its file, which a core file needs and breakpoints do not change.
func (u *Unwinder) code(module *objfile.Module) *disasm.Code {
	if module == nil {
		return disasm.New(u.arch, u.process.Memory)
	}
	return disasm.New(u.arch, module)
}

// reach says whether a call of target, which is 0 if it is not known, can have made the frame at s.
func (u *Unwinder) reach(target uint64, s *site) disasm.Reach {
	if target == 0 {
		return disasm.Maybe
	}
	switch module := u.space.Module(target); {
	case module == nil && s.module == nil:
		return disasm.Maybe
	case module == nil || s.module == nil:
		return disasm.Never
	case s.row != nil && target == s.row.Start+s.module.Bias:
		return disasm.Surely
	default:
		key := [2]uint64{target, s.address()}
		reach, ok := u.reaches.Load(key)
		if !ok {
			reach, _ = u.reaches.LoadOrStore(key, u.code(module).Reaches(target, s.address()))
		}
		return reach.(disasm.Reach)
	}
}
