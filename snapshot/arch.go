package snapshot

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"runtime"
)

// Arch describes a processor architecture. Registers are given by DWARF number.
type Arch struct {
	Name         string
	Machine      elf.Machine
	SP, FP       int
	CalleeSaved  []int
	CallArgs     [6]int // of a system call
	CallNumber   int    // holds the number as a system call is made
	CallOpcode   []byte // the instruction that makes one
	RegSetSize   int    // of NT_PRSTATUS registers, from ptrace or in a core
	regSetLayout []int  // the register in each word of that set, or -1
	regSetPC     int
	callNames    map[int]string
}

// DWARF's numbers for x86-64's first registers. Delve's regnum has them, but slows every start.
const rax, rdx, rbx, rsi, rdi, rbp, rsp = 0, 1, 3, 4, 5, 6, 7

// The supported architectures.
var (
	AMD64 = &Arch{
		Name: "x86-64", Machine: elf.EM_X86_64,
		SP: rsp, FP: rbp,
		CalleeSaved: []int{rbx, rbp, 12, 13, 14, 15},
		CallArgs:    [6]int{rdi, rsi, rdx, 10, 8, 9},
		CallNumber:  rax,
		CallOpcode:  []byte{0x0f, 0x05},
		RegSetSize:  27 * 8,
		// struct user_regs_struct: r15 to r12, rbp, rbx, r11 to r8, rax, rcx, rdx, rsi, rdi, orig_rax, rip, cs, eflags, rsp.
		regSetLayout: []int{15, 14, 13, 12, 6, 3, 11, 10, 9, 8, 0, 2, 1, 4, 5, -1, -1, -1, -1, 7},
		regSetPC:     16,
		callNames:    amd64Calls,
	}
	ARM64 = &Arch{
		Name: "arm64", Machine: elf.EM_AARCH64,
		SP: 31, FP: 29,
		CalleeSaved: []int{19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29},
		CallArgs:    [6]int{0, 1, 2, 3, 4, 5},
		CallNumber:  8,
		CallOpcode:  []byte{0x01, 0x00, 0x00, 0xd4},
		RegSetSize:  34 * 8,
		// struct user_pt_regs: x0 to x30, sp, pc, pstate.
		regSetLayout: []int{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31},
		regSetPC:     32,
		callNames:    arm64Calls,
	}
)

// Words of x86-64's register set that are not general registers.
const (
	AMD64OrigRax = 15
	amd64FSBase  = 21
)

// ArchOf returns the architecture of an ELF machine, or nil if it is not supported.
func ArchOf(machine elf.Machine) *Arch {
	switch machine {
	case AMD64.Machine:
		return AMD64
	case ARM64.Machine:
		return ARM64
	default:
		return nil
	}
}

// Native returns the architecture that lockspy itself runs on.
func Native() *Arch {
	if runtime.GOARCH == "arm64" {
		return ARM64
	}
	return AMD64
}

// Registers decodes an NT_PRSTATUS register set of RegSetSize bytes.
func (a *Arch) Registers(set []byte) Registers {
	word := func(i int) uint64 { return binary.LittleEndian.Uint64(set[8*i:]) }
	regs := Registers{PC: word(a.regSetPC)}
	for i, number := range a.regSetLayout {
		regs.Set(number, word(i))
	}
	if a == AMD64 {
		regs.ThreadPointer = word(amd64FSBase)
	}
	return regs
}

// CallName returns the name of a system call that can block, or "" for any other.
func (a *Arch) CallName(number int) string { return a.callNames[number] }

// CallIn returns the system call with this number and the arguments that regs hold.
func (a *Arch) CallIn(number int, regs *Registers) *Call {
	call := &Call{Number: number, Name: a.CallName(number)}
	for i, register := range a.CallArgs {
		call.Args[i], _ = regs.Get(register)
	}
	return call
}

// InterruptedCall returns the system call that a thread slept in until it was stopped, or nil.
// The set is NT_PRSTATUS.
func (a *Arch) InterruptedCall(set []byte, code Memory) *Call {
	regs := a.Registers(set)
	if a == ARM64 {
		return a.CallAt(&regs, code)
	}
	const eintr, erestartSys, erestartRestartBlock = -4, -512, -516
	number := int64(binary.LittleEndian.Uint64(set[8*AMD64OrigRax:]))
	value, _ := regs.Get(rax)
	if result := int64(value); number < 0 || result != eintr && (result > erestartSys || result < erestartRestartBlock) {
		return nil
	}
	return a.CallIn(int(number), &regs)
}

// CallAt returns the system call that a thread was interrupted in and will make again, or
// nil. The kernel has then wound the pc back and restored the number and the arguments.
func (a *Arch) CallAt(regs *Registers, code Memory) *Call {
	opcode := make([]byte, len(a.CallOpcode))
	number, known := regs.Get(a.CallNumber)
	if !known || code.Read(opcode, regs.PC) != len(opcode) || !bytes.Equal(opcode, a.CallOpcode) {
		return nil
	}
	return a.CallIn(int(number), regs)
}
