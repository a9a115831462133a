// Package model is what a look saw and what was concluded from it, as plain data.
//
// An Observation has actors, the resources that they wait for, and what each resource needs.
// Package judge turns it into a Report, which is the same data with findings. Either can be
// saved, merged, filtered and judged again. They hold names and addresses, never the target's
// data, environment or arguments.
package model

import (
	"fmt"
	"iter"
	"strconv"
	"strings"
	"time"
)

// Observation is what one look saw, or several that were merged.
type Observation struct {
	Taken     time.Time  `json:"taken,omitzero"`
	Machine   Machine    `json:"machine,omitzero"`
	Processes []Process  `json:"processes"`
	Threads   []Actor    `json:"threads"`
	Tasks     []Actor    `json:"tasks,omitempty"`
	Resources []Resource `json:"resources"`
	Stacks    []Stack    `json:"stacks"`
	// Sockets are the TCP connections to other machines and network namespaces, of the processes that could hang on one.
	Sockets []SocketEnd `json:"sockets,omitempty"`
	Notes   []Note      `json:"note_data,omitempty"`
	// TimedOut is set if the look was cut short.
	TimedOut bool `json:"timed_out,omitempty"`
	// StalledAfter is the limit, if the user set one, past which a wait that gets nowhere is a finding.
	StalledAfter Age `json:"stalled_after,omitempty"`
	// Survey is set by a look at many processes, which keeps only the hung ones.
	Survey *Survey `json:"survey,omitempty"`
}

// Actors yields the threads and then the tasks.
func (o *Observation) Actors() iter.Seq[*Actor] {
	return func(yield func(*Actor) bool) {
		for _, actors := range [][]Actor{o.Threads, o.Tasks} {
			for i := range actors {
				if !yield(&actors[i]) {
					return
				}
			}
		}
	}
}

// Machine is where a look was taken. An observation of several machines has none, and a Host in every ID.
type Machine struct {
	Name string `json:"name"`
	// ID is the same for two looks if a PID means the same process to both.
	ID string `json:"id"`
}

// Survey counts the processes of a look at many.
type Survey struct {
	Read       int `json:"read"`
	Unreadable int `json:"unreadable"`
	// Hosts counts those that answered, if others than this machine were asked.
	Hosts int `json:"hosts,omitempty"`
}

// ProcessID identifies a process.
type ProcessID struct {
	Host string
	PID  int
}

// String is the PID, after its host if it has one.
func (p ProcessID) String() string {
	return strings.TrimPrefix(p.Host+":", ":") + strconv.Itoa(p.PID)
}

// Process is a process that the observation has threads of.
type Process struct {
	Host       string `json:"host,omitempty"`
	PID        int    `json:"pid"`
	Name       string `json:"name"`
	Executable string `json:"executable,omitempty"`
	// Followed is set if it was not asked for, but a wait led to it.
	Followed  bool `json:"followed,omitempty"`
	Core      bool `json:"core,omitempty"`      // read from a core file
	Truncated bool `json:"truncated,omitempty"` // that core file is
	// NotRun is set if it is only a file that was read. Its PID is then its number in the report.
	NotRun bool `json:"not_run,omitempty"`
	// Incomplete is set if threads, or what they wait for, could not be read.
	Incomplete bool `json:"incomplete,omitempty"`
	Stopped    bool `json:"stopped,omitempty"`
	Frozen     bool `json:"frozen,omitempty"`
	// Forked is set if it has not called exec since it was forked.
	Forked bool `json:"forked,omitempty"`
	// Handlers is set if it has signal handlers of its own.
	Handlers  bool   `json:"handlers,omitempty"`
	Container string `json:"container,omitempty"`
	Unit      string `json:"unit,omitempty"` // of systemd
	// Taken is set if the process is from another look than the observation's own.
	Taken time.Time `json:"taken,omitzero"`
}

// ID identifies the process.
func (p *Process) ID() ProcessID { return ProcessID{p.Host, p.PID} }

func (p *Process) String() string {
	if p.NotRun {
		return p.Name
	}
	if p.Core {
		return fmt.Sprintf("%s (pid %v, core file)", p.Name, p.ID())
	}
	return fmt.Sprintf("%s (pid %v)", p.Name, p.ID())
}

// Home says where a process runs: its container or its systemd unit.
func (p *Process) Home() string {
	switch {
	case p.Container != "":
		return "container " + p.Container
	case p.Unit != "":
		return "unit " + p.Unit
	default:
		return ""
	}
}
