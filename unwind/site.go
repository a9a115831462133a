package unwind

import (
	"sync"

	"lockspy/disasm"
	"lockspy/objfile"
	"lockspy/objfile/cfi"
	"lockspy/snapshot"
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
	recent := &u.recent[pc*0x9e3779b97f4a7c15>>56]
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

// signalRow finds the registers in the ucontext_t that the kernel has put on the stack.
func signalRow(arch *snapshot.Arch) *cfi.Row {
	// x86-64: uc_mcontext, at 40, has r8 to r15, rdi, rsi, rbp, rbx, rdx, rax, rcx, rsp and rip.
	offset, registers := int64(40), []int{8, 9, 10, 11, 12, 13, 14, 15, 5, 4, 6, 3, 1, 0, 2, arch.SP}
	if arch == snapshot.ARM64 {
		// After siginfo_t, 176 bytes of ucontext_t and the fault address come x0 to x30, sp and pc.
		offset, registers = 128+176+8, nil
		for register := range arch.SP + 1 {
			registers = append(registers, register)
		}
	}
	word := func(i int) cfi.Rule {
		return cfi.Rule{Kind: cfi.AtRegister, Register: arch.SP, Offset: offset + 8*int64(i)}
	}
	last := len(registers) - 1
	row := &cfi.Row{Signal: true, CFA: word(last), Return: word(last + 1)}
	for i, register := range registers[:last] {
		row.Saved = append(row.Saved, cfi.Saved{Target: register, Rule: word(i)})
	}
	return row
}
