package taskiter

import (
	"fmt"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// instruction is struct bpf_insn.
type instruction struct {
	code, registers uint8
	offset          int16
	value           int32
}

// BPF's registers. A call takes its arguments from r1 on, gives its result in r0, and keeps those from r6 on.
const (
	r0, r1, r2, r3 = 0, 1, 2, 3
	context        = 6
	task           = 7
	pointer        = 8
	level          = 9
	frame          = 10
)

// The kernel's helper functions, by their numbers in linux/bpf.h.
const getCurrentTask, probeReadKernel, seqWrite, taskRegisters = 35, 113, 127, 175

// The program's stack has the Task that it fills in, and below that one word for pointers.
const (
	recordAt  = -int(unsafe.Sizeof(Task{}))
	scratchAt = recordAt - 8
)

// assembler writes the program for one kernel's layout.
type assembler struct {
	*btf
	code []instruction
	err  error
}

// assemble returns a program that writes a Task for each thread. It only reads, and has no loop.
func assemble(b *btf) ([]instruction, error) {
	a := &assembler{btf: b}
	a.begin(recordAt)

	var t Task
	into := func(field unsafe.Pointer, size int) span {
		return span{recordAt + int(uintptr(field)-uintptr(unsafe.Pointer(&t))), size}
	}
	// A thread's switches are counted before it leaves the processor, so they are read after.
	a.copy(into(unsafe.Pointer(&t.state), 4), task, a.find("task_struct.__state"))
	a.copy(into(unsafe.Pointer(&t.queued), 4), task, a.find("task_struct.on_rq"))
	a.copy(into(unsafe.Pointer(&t.running), 4), task, a.find("task_struct.on_cpu"))
	a.copy(into(unsafe.Pointer(&t.sleeps), 8), task, a.find("task_struct.nvcsw"))
	a.copy(into(unsafe.Pointer(&t.preemptions), 8), task, a.find("task_struct.nivcsw"))
	a.copy(into(unsafe.Pointer(&t.Processor), 4), task, a.find("task_struct.thread_info.cpu"))
	a.copy(into(unsafe.Pointer(&t.LastRan), 8), task, a.find("task_struct.se.exec_start"))
	a.copy(into(unsafe.Pointer(&t.RobustList), 8), task, a.find("task_struct.robust_list", "task_struct.futex.robust_list"))
	a.copy(into(unsafe.Pointer(&t.name), len(t.name)), task, a.find("task_struct.comm"))

	a.move(r1, task)
	a.call(taskRegisters)
	a.move(pointer, r0)
	// pt_regs starts as ptrace's set of registers does.
	number, last := "pt_regs.orig_ax", "pt_regs.sp"
	if runtime.GOARCH == "arm64" {
		number, last = "pt_regs.syscallno", "pt_regs.pc"
	}
	a.copy(into(unsafe.Pointer(&t.number), 4), pointer, span{a.find(number).offset, 4})
	a.copy(into(unsafe.Pointer(&t.registers), len(t.registers)), pointer, span{0, a.find(last).offset + 8})

	a.copyTID(into(unsafe.Pointer(&t.InnerTID), 4), task)
	a.call(getCurrentTask)
	a.copyTID(into(unsafe.Pointer(&t.TID), 4), r0)
	return a.end(recordAt)
}

// begin loads the task, and clears a record at the top of the stack.
func (a *assembler) begin(record int) {
	a.move(context, r1)
	a.load(task, context, 8)
	a.emit(unix.BPF_JMP|unix.BPF_JNE, task, 0, 2, 0) // the last call has no task
	a.exit()
	a.emit(unix.BPF_ALU64|unix.BPF_MOV, r0, 0, 0, 0)
	for at := record; at < 0; at += 8 {
		a.emit(unix.BPF_STX|unix.BPF_MEM|unix.BPF_DW, frame, r0, at, 0)
	}
}

// end writes that record out.
func (a *assembler) end(record int) ([]instruction, error) {
	a.load(r1, context, 0)
	a.load(r1, r1, 0) // the file that is being read
	a.address(r2, frame, record)
	a.emit(unix.BPF_ALU64|unix.BPF_MOV, r3, 0, 0, -record)
	a.call(seqWrite)
	a.exit()
	return a.code, a.err
}

// copyTID copies the thread's ID as it is in the PID namespace of a viewer.
func (a *assembler) copyTID(to span, viewer uint8) {
	const upidSize = 16 // a number and a pointer
	pid := a.find("task_struct.thread_pid")
	a.fetch(pointer, viewer, pid)
	a.fetch(level, pointer, a.find("pid.level"))
	a.fetch(pointer, task, pid)
	a.emit(unix.BPF_ALU64|unix.BPF_MUL, level, 0, 0, upidSize)
	a.emit(unix.BPF_ALU64|unix.BPF_ADD|unix.BPF_X, pointer, level, 0, 0)
	a.probe(to.offset, pointer, span{a.find("pid.numbers").offset, 4})
}

// find returns a field by any of the names that it has had.
func (a *assembler) find(paths ...string) span {
	for _, path := range paths {
		if found, ok := a.field(path); ok {
			return found
		}
	}
	a.err = fmt.Errorf("the kernel has no %s", paths[0])
	return span{}
}

// copy copies a field to the stack, through a pointer whose type the kernel knows.
func (a *assembler) copy(to span, base uint8, from span) {
	if from.size > to.size {
		a.err = fmt.Errorf("a field of the kernel's has grown from %d to %d bytes", to.size, from.size)
	}
	width := [...]uint8{1: unix.BPF_B, 2: unix.BPF_H, 4: unix.BPF_W, 8: unix.BPF_DW}[min(from.size, 8)]
	for done := 0; done < from.size; done += 8 {
		a.emit(unix.BPF_LDX|unix.BPF_MEM|width, r0, base, from.offset+done, 0)
		a.emit(unix.BPF_STX|unix.BPF_MEM|width, frame, r0, to.offset+done, 0)
	}
}

// probe is a slower copy that takes any address. It gives zeros for what it cannot read.
func (a *assembler) probe(to int, base uint8, from span) {
	a.address(r3, base, from.offset)
	a.address(r1, frame, to)
	a.emit(unix.BPF_ALU64|unix.BPF_MOV, r2, 0, 0, from.size)
	a.call(probeReadKernel)
}

// fetch is probe into a register.
func (a *assembler) fetch(to, base uint8, from span) {
	a.emit(unix.BPF_ST|unix.BPF_MEM|unix.BPF_DW, frame, 0, scratchAt, 0)
	a.probe(scratchAt, base, from)
	a.load(to, frame, scratchAt)
}

func (a *assembler) address(to, base uint8, offset int) {
	a.move(to, base)
	a.emit(unix.BPF_ALU64|unix.BPF_ADD, to, 0, 0, offset)
}

func (a *assembler) move(to, from uint8) {
	a.emit(unix.BPF_ALU64|unix.BPF_MOV|unix.BPF_X, to, from, 0, 0)
}

func (a *assembler) load(to, base uint8, offset int) {
	a.emit(unix.BPF_LDX|unix.BPF_MEM|unix.BPF_DW, to, base, offset, 0)
}

func (a *assembler) call(helper int) { a.emit(unix.BPF_JMP|unix.BPF_CALL, 0, 0, 0, helper) }

func (a *assembler) exit() {
	a.emit(unix.BPF_ALU64|unix.BPF_MOV, r0, 0, 0, 0)
	a.emit(unix.BPF_JMP|unix.BPF_EXIT, 0, 0, 0, 0)
}

func (a *assembler) emit(code, to, from uint8, offset, value int) {
	a.code = append(a.code, instruction{code, from<<4 | to, int16(offset), int32(value)})
}
