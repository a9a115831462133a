package procfs

import (
	"bytes"
	"strings"
	"sync"
)

// Status is what a thread's status file says.
type Status struct {
	Name            string
	State           byte // as ps shows it
	PID, ParentPID  int
	TracerPID       int
	UID             int // real
	Threads         int
	DescriptorSlots int
	HasMemory       bool // kernel threads and exited ones have none
	// IDs are the thread's TIDs in each PID namespace, outermost first.
	// Without HasNamespaceIDs, which needs Linux 4.1, there is only the outermost.
	IDs             []int
	HasNamespaceIDs bool
	Caught          uint64 // signals
	Capabilities    uint64 // effective
	Filtered        bool   // by seccomp
	// Sleeps counts the times it gave up the processor, and Switches adds the times it lost it.
	Sleeps, Switches uint64
}

// Exited reports whether only the thread's exit status is left.
func (s *Status) Exited() bool { return s.State == 'Z' || s.State == 'X' }

// Ended reports whether a leader has exited, and so have all its threads.
func (s *Status) Ended() bool { return s.Exited() && s.Threads <= 1 }

// InnerID returns the TID as the thread itself knows it.
func (s *Status) InnerID() int { return s.IDs[len(s.IDs)-1] }

var nameEscapes = sync.OnceValue(func() *strings.Replacer { return strings.NewReplacer(`\n`, "\n", `\\`, `\`) })

// Status reads a status file below d.
func (d Dir) Status(name string) (s Status, err error) {
	err = d.Record(name, func(text []byte) {
		for line := range bytes.Lines(text) {
			if key, value, ok := bytes.Cut(line, []byte(":\t")); ok {
				s.set(key, value)
			}
		}
	})
	return s, err
}

func (s *Status) set(key, value []byte) {
	switch string(key) {
	case "Name":
		s.Name = nameEscapes().Replace(string(value[:len(value)-1]))
	case "State":
		s.State = value[0]
	case "Tgid":
		s.PID = int(decimal(value))
	case "Pid", "NSpid":
		s.IDs, s.HasNamespaceIDs = s.IDs[:0], key[0] == 'N'
		for id := range bytes.FieldsSeq(value) {
			s.IDs = append(s.IDs, int(decimal(id)))
		}
	case "PPid":
		s.ParentPID = int(decimal(value))
	case "TracerPid":
		s.TracerPID = int(decimal(value))
	case "Uid":
		s.UID = int(decimal(value))
	case "VmSize":
		s.HasMemory = true
	case "FDSize":
		s.DescriptorSlots = int(decimal(value))
	case "Threads":
		s.Threads = int(decimal(value))
	case "SigCgt":
		s.Caught = hexadecimal(value)
	case "Seccomp":
		s.Filtered = decimal(value) != 0
	case "CapEff":
		s.Capabilities = hexadecimal(value)
	case "voluntary_ctxt_switches":
		s.Sleeps = decimal(value)
		s.Switches += s.Sleeps
	case "nonvoluntary_ctxt_switches":
		s.Switches += decimal(value)
	}
}

// Stat is what a stat file says.
type Stat struct {
	Name      string
	State     byte // as ps shows it
	ParentPID int
	Processor int // where it last ran
	Ticks     int // of processor time, in hundredths of a second
	// Forked is set if it has not called exec since it was forked.
	Forked, KernelThread bool
}

// Stat reads a stat file below d.
func (d Dir) Stat(name string) (s Stat, err error) {
	const forkNoExec, kernelThread = 0x40, 0x00200000
	err = d.Record(name, func(text []byte) {
		// The name may hold spaces and brackets, so count from its end.
		start, end := bytes.IndexByte(text, '('), bytes.LastIndexByte(text, ')')
		if start < 0 || end < start {
			return
		}
		s.Name = string(text[start+1 : end])
		number := 2 // as proc(5) counts the fields
		for i := end + 1; i < len(text)-1; i++ {
			if text[i] != ' ' {
				continue
			}
			field := text[i+1:]
			switch number++; number {
			case 3:
				s.State = field[0]
			case 4:
				s.ParentPID = int(decimal(field))
			case 9:
				s.Forked, s.KernelThread = decimal(field)&forkNoExec != 0, decimal(field)&kernelThread != 0
			case 14, 15:
				s.Ticks += int(decimal(field))
			case 39:
				s.Processor = int(decimal(field))
				return
			}
		}
	})
	return s, err
}
