package model

import "slices"

// Report is an observation with what was concluded from it. It is enough to draw every view.
type Report struct {
	Verdict Verdict `json:"verdict"`
	Observation
	Findings []Finding `json:"findings"`
	Suspects []Suspect `json:"suspects,omitempty"`
	// Exploration is set if the command was run under many schedules.
	Exploration *Exploration `json:"exploration,omitempty"`
	Lint        *Lint        `json:"lint,omitempty"`
}

// IsIncomplete reports whether nothing was found, but a hang may lie in what could not be read.
func (r *Report) IsIncomplete() bool {
	return len(r.Findings) == 0 && (r.TimedOut || r.Survey != nil && r.Survey.Read == 0 || len(r.Unanswered()) > 0 ||
		slices.ContainsFunc(r.Processes, func(p Process) bool { return (p.Truncated || p.Incomplete) && !p.Followed }))
}

// Verdict is the answer in one word.
type Verdict string

// The verdicts, worst first. All but the last two are also the kinds of Finding.
const (
	Deadlock  Verdict = "deadlock"
	Stuck     Verdict = "stuck"
	Stalled   Verdict = "stalled"   // only with a limit
	Potential Verdict = "potential" // from a recording, or from code that was not run
	Race      Verdict = "race"      // only from a search for data races
	Failure   Verdict = "failure"   // only from an exploration
	Contended Verdict = "contended"
	Clear     Verdict = "clear"
)

func (v Verdict) rank() int {
	return slices.Index([]Verdict{Deadlock, Stuck, Stalled, Failure, Race, Potential, Contended, Clear}, v)
}

// Compare orders verdicts worst first.
func (v Verdict) Compare(other Verdict) int { return v.rank() - other.rank() }

func (v Verdict) isKnown() bool { return v.rank() >= 0 }

func (v Verdict) isFinding() bool { return v.isKnown() && v.Compare(Contended) < 0 }

// Certainty says how far a finding can be trusted.
type Certainty string

// The certainties.
const (
	Proven Certainty = "proven" // nothing in sight could end the wait
	Likely Certainty = "likely"
)

// Finding is one hang, or one that could happen.
type Finding struct {
	Kind      Verdict   `json:"kind"`
	Certainty Certainty `json:"certainty"`
	// Stalled is set if it has lasted for the observation's StalledAfter.
	Stalled bool `json:"stalled,omitempty"`
	// Actors are the cause. In a simple cycle each waits for the next, and the last for the first.
	Actors []ID `json:"actors,omitempty"`
	// Blocked are the actors that cannot go on because of them.
	Blocked []ID `json:"blocked_actors,omitempty"`
	// Cause and Cure are a sentence each: what went wrong, and the usual remedy.
	Cause string `json:"cause,omitempty"`
	Cure  string `json:"cure,omitempty"`
	// Doubt says why the finding is only likely.
	Doubt Note `json:"doubt_data,omitzero"`
	// Restart is set if it spans processes.
	Restart *Restart `json:"restart,omitempty"`
	// Binaries are the programs of a recording that have these same lines.
	Binaries []string `json:"binaries,omitempty"`
	// Known is set if a baseline has it too.
	Known bool `json:"known,omitempty"`

	// Flaw is set if it was found in code that was not run.
	Flaw Flaw `json:"flaw,omitempty"`

	// Conflict belongs to a Race.
	Conflict *Conflict `json:"conflict,omitempty"`

	// Orders and Schedule belong to a potential deadlock: the edges of its cycle,
	// and the steps that lead into it.
	Orders   []Order `json:"orders,omitempty"`
	Schedule []Step  `json:"schedule,omitempty"`

	// An exploration's finding has a Schedule too, and the Turns that repeat it. A Failure has an Exit.
	Turns []Turn `json:"turns,omitempty"`
	Exit  *Exit  `json:"exit,omitempty"`
}

// Restart is the process whose end would free the most actors of a finding's other processes.
type Restart struct {
	Host  string `json:"host,omitempty"`
	PID   int    `json:"pid"`
	Frees int    `json:"frees"`
}

// Process identifies the process.
func (r *Restart) Process() ProcessID { return ProcessID{r.Host, r.PID} }

// IsCertain reports whether a finding is fit to restart a service on: it is proven, or has outlasted the user's own limit.
func (f *Finding) IsCertain() bool { return f.Certainty == Proven || f.Stalled }

// IsHung reports whether some finding IsCertain.
func (r *Report) IsHung() bool { return AnyCertain(r.Findings) }

// AnyCertain reports whether one of some findings IsCertain.
func AnyCertain(findings []Finding) bool {
	return slices.ContainsFunc(findings, func(f Finding) bool { return f.IsCertain() })
}

// SortFindings puts the worst findings first, and sets the verdict if there are any.
func (r *Report) SortFindings() {
	slices.SortStableFunc(r.Findings, func(a, b Finding) int { return a.Kind.Compare(b.Kind) })
	if len(r.Findings) > 0 {
		r.Verdict = r.Findings[0].Kind
	}
}

// Order says that a thread asked for one resource while it held another.
type Order struct {
	Host    string `json:"host,omitempty"`
	TID     int    `json:"tid"`
	Task    string `json:"task,omitempty"`
	Held    string `json:"held"`    // a Resource's ID
	HeldAt  int    `json:"held_at"` // indexes Stacks
	Wants   string `json:"wants"`
	WantsAt int    `json:"wants_at"`
	// Owes is set if the thread does not hold Held, but is waited for through it. It follows
	// "asks for Wants", as "before it can end" does. The stack of HeldAt is then empty.
	Owes string `json:"owes,omitempty"`
	// Returns is set if it asks for nothing, but at WantsAt turns to return with Held, which is then Wants too.
	Returns bool `json:"returns,omitempty"`
}

// ID identifies the thread.
func (o *Order) ID() ID { return ID{o.Host, o.TID, o.Task} }

// Step is one step of a schedule, read as "thread, action, resource".
type Step struct {
	Host     string `json:"host,omitempty"`
	TID      int    `json:"tid"`
	Action   string `json:"action"`   // such as "takes" or "waits for"
	Resource string `json:"resource"` // empty for a step without an object, such as a sleep
	Stack    int    `json:"stack"`
	// The rest is set by an exploration. Count is a semaphore's value before the step, or a barrier's size.
	// A Blocked step is one that the thread never got past.
	Operation Operation `json:"operation,omitempty"`
	Count     int       `json:"count,omitempty"`
	Blocked   bool      `json:"blocked,omitempty"`
}

// ID identifies the thread.
func (s *Step) ID() ID { return ID{Host: s.Host, TID: s.TID} }

// Suspect is something that may be the hang, though it is no finding.
type Suspect struct {
	Kind   Suspicion `json:"kind"`
	Actors []ID      `json:"actors"`
	// Why says what keeps a cycle from being a finding.
	Why Note `json:"why,omitzero"`
}

// IsCycle reports whether each of the suspect's actors waits for the next.
func (s *Suspect) IsCycle() bool { return s.Kind == UnconfirmedCycle || s.Kind == BystanderCycle }

// Suspicion is a kind of Suspect.
type Suspicion string

// The kinds of suspect.
const (
	UnconfirmedCycle Suspicion = "unconfirmed-cycle" // something unread or unsteady may break it
	BystanderCycle   Suspicion = "bystander-cycle"   // only a thread or handler that idles could break it
	MainThread       Suspicion = "main-thread"
	BusyLoop         Suspicion = "busy-loop"
	OldWait          Suspicion = "old-wait" // one that is not the usual way to idle
)
