package ptrace

import (
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"lockspy/internal/procfs"
)

// Commands reads command lines. They lie in a process's own memory, so a read blocks for as long as
// its address space is locked or the page cannot be fetched. Such a read is left behind, and not repeated.
type Commands struct {
	read    func(pid int) string
	slots   chan struct{} // bounds the threads that blocked reads can take
	reading sync.Map      // of PIDs
}

// NewCommands returns a reader that is safe for concurrent use.
func NewCommands() *Commands { return &Commands{read: readCommand, slots: make(chan struct{}, 64)} }

// Of returns, by PID, the command lines that could be read within half a second.
func (c *Commands) Of(pids []int) map[int]string {
	type answer struct {
		pid     int
		command string
	}
	answers, commands, deadline := make(chan answer, len(pids)), map[int]string{}, time.After(500*time.Millisecond)
	for pending := 0; len(pids) > 0 || pending > 0; {
		slots := c.slots
		if len(pids) == 0 {
			slots = nil
		}
		select {
		case slots <- struct{}{}:
			pid := pids[0]
			pids = pids[1:]
			if _, blocked := c.reading.LoadOrStore(pid, true); blocked {
				<-c.slots
				continue
			}
			pending++
			go func() {
				command := c.read(pid)
				c.reading.Delete(pid)
				<-c.slots
				answers <- answer{pid, command}
			}()
		case a := <-answers:
			commands[a.pid] = a.command
			pending--
		case <-deadline:
			return commands
		}
	}
	return commands
}

// readCommand returns the start of a command line, with spaces between its arguments.
func readCommand(pid int) string {
	fd, err := procfs.Root.OpenFile(procfs.Path(pid, "cmdline"))
	if err != nil {
		return ""
	}
	defer unix.Close(fd)
	text := make([]byte, 16<<10) // a JVM names its main class after a long class path
	n, _ := unix.Read(fd, text)
	return strings.TrimSpace(strings.ReplaceAll(string(text[:max(n, 0)]), "\x00", " "))
}
