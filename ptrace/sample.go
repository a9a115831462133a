package ptrace

import (
	"encoding/binary"
	"os"
	"slices"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"lockspy/snapshot"
)

const (
	// samplePeriod is the processor time between tries at a sample. It is longer than
	// a thread needs that only wakes to wait again, so that one is caught asleep.
	samplePeriod = 500 * time.Microsecond
	// sampleBuffer holds one sample: its header, the registers, and the stack in the rest.
	sampleBuffer, sampleStack = 32 << 10, 31 << 10
	// samplePC stands for the program counter among DWARF's register numbers.
	samplePC = -1
)

// sampler is a perf event that has a timer interrupt copy a thread's registers and stack, once,
// while it runs its own code. The thread is neither stopped nor signalled.
type sampler struct {
	fd     int
	mapped []byte // a page of control fields, and then the buffer
}

// sampledRegisters returns perf's mask for the general registers, and those registers in the order of its bits.
func sampledRegisters() (mask uint64, numbers []int) {
	if snapshot.Native() == snapshot.AMD64 { // ax, bx, cx, dx, si, di, bp, sp, ip; and r8 to r15
		return 0xff01ff, []int{0, 3, 2, 1, 4, 5, 6, 7, samplePC, 8, 9, 10, 11, 12, 13, 14, 15}
	}
	for number := range 32 { // x0 to x30, sp
		numbers = append(numbers, number)
	}
	return 1<<33 - 1, append(numbers, samplePC)
}

func newSampler(tid int) (*sampler, error) {
	mask, _ := sampledRegisters()
	fd, err := unix.PerfEventOpen(&unix.PerfEventAttr{
		Type: unix.PERF_TYPE_SOFTWARE, Config: unix.PERF_COUNT_SW_CPU_CLOCK, Size: unix.PERF_ATTR_SIZE_VER3,
		Sample: uint64(samplePeriod), Sample_type: unix.PERF_SAMPLE_REGS_USER | unix.PERF_SAMPLE_STACK_USER,
		Sample_regs_user: mask, Sample_stack_user: sampleStack,
		Bits: unix.PerfBitDisabled | unix.PerfBitExcludeKernel | unix.PerfBitExcludeHv,
	}, tid, -1, -1, 0)
	if err != nil {
		return nil, err
	}
	unix.CloseOnExec(fd) // the flag for that needs Linux 3.14
	s, page := &sampler{fd: fd}, os.Getpagesize()
	if s.mapped, err = unix.Mmap(fd, 0, page+max(page, sampleBuffer), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED); err == nil {
		err = unix.IoctlSetInt(fd, unix.PERF_EVENT_IOC_REFRESH, 1) // enables it for one sample
	}
	if err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

// take returns the sample, if there is one yet.
func (s *sampler) take() (regs snapshot.Registers, stack []byte, ok bool) {
	control := (*unix.PerfEventMmapPage)(unsafe.Pointer(&s.mapped[0]))
	if atomic.LoadUint64(&control.Data_head) == 0 {
		return regs, nil, false
	}
	record := s.mapped[os.Getpagesize():]
	next := func() (word uint64) {
		word, record = binary.NativeEndian.Uint64(record), record[8:]
		return word
	}
	if uint32(next()) != unix.PERF_RECORD_SAMPLE || next() != unix.PERF_SAMPLE_REGS_ABI_64 {
		return regs, nil, false
	}
	_, numbers := sampledRegisters()
	for _, number := range numbers {
		if number == samplePC {
			regs.PC = next()
		} else {
			regs.Set(number, next())
		}
	}
	if room := next(); room > 0 { // the room for the stack is followed by how much of it was filled
		stack = slices.Clone(record[:binary.NativeEndian.Uint64(record[room:])])
	}
	return regs, stack, true
}

// timeRun returns the processor time that the thread has used under the sampler.
func (s *sampler) timeRun() time.Duration {
	var count [8]byte
	_, _ = unix.Read(s.fd, count[:])
	return time.Duration(binary.NativeEndian.Uint64(count[:]))
}

func (s *sampler) close() {
	_ = unix.Munmap(s.mapped)
	_ = unix.Close(s.fd)
}
