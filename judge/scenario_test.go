package judge

import (
	"fmt"
	"slices"
	"time"

	"lockspy/model"
)

// scenario builds an observation. A thread's TID tells its process: 101 is in 100.
type scenario struct{ model.Observation }

func pidOf(tid int) int { return tid / 100 * 100 }

func (s *scenario) process(pid int) *model.Process {
	i := slices.IndexFunc(s.Processes, func(p model.Process) bool { return p.PID == pid })
	if i < 0 {
		i, s.Processes = len(s.Processes), append(s.Processes, model.Process{PID: pid, Name: "app"})
	}
	return &s.Processes[i]
}

// thread adds one that sleeps in a call, and has done so for a minute.
func (s *scenario) thread(tid int, call string) *model.Actor {
	s.process(pidOf(tid))
	s.Stacks = append(s.Stacks, model.Stack{{Function: fmt.Sprint("f", tid)}})
	s.Threads = append(s.Threads, model.Actor{
		PID: pidOf(tid), TID: tid, Name: fmt.Sprint("t", tid), State: model.Sleeping, Call: call, Stack: len(s.Stacks) - 1, Asleep: model.Age(time.Minute),
	})
	return &s.Threads[len(s.Threads)-1]
}

func (s *scenario) resource(pid int, kind model.Kind, need model.Need) *model.Resource {
	n := len(s.Resources) + 1
	s.Resources = append(s.Resources, model.Resource{
		ID: fmt.Sprint("r", n), Kind: kind, Name: fmt.Sprint(kind, n), PID: pid, Lax: kind == model.Mutex,
		Key: model.Key{Kind: kind, PID: pid, Address: model.Address(n)}, Needs: []model.Need{need},
	})
	return &s.Resources[n-1]
}

// waits adds a thread that has waited for a minute.
func (s *scenario) waits(tid int, kind model.Kind, need model.Need) (*model.Actor, *model.Resource) {
	a, r := s.thread(tid, ""), s.resource(pidOf(tid), kind, need)
	a.Wait = &model.Wait{Resource: r.ID, Age: a.Asleep}
	return a, r
}

func heldBy(tid int) model.Need {
	return model.Need{Holders: []model.Holder{{PID: pidOf(tid), TID: tid}}}
}

func upTo(pid int) model.Need { return model.Need{Holders: []model.Holder{{PID: pid}}} }

var anyone = model.Need{Anyone: true}

// crossed is a cycle of two mutexes.
func (s *scenario) crossed() {
	s.waits(101, model.Mutex, heldBy(102))
	s.waits(102, model.Mutex, heldBy(101))
}

// fullPipe is a parent that waits for a child that waits for it to read.
func (s *scenario) fullPipe() {
	s.waits(100, model.Child, upTo(200))
	child, _ := s.waits(200, model.Pipe, upTo(100))
	child.Wait.Mode = model.Writing
}

// parentOf is a process with a live thread that waits for a child, which was not asked about.
func (s *scenario) parentOf(child int) {
	s.waits(200, model.Child, upTo(child))
	s.thread(201, "epoll_wait")
	s.process(child).Followed = true
}
