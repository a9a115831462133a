// Fetched has a worker that is joined before its channel is closed. Its argument names the way in which
// a sleeper or a stored function will fetch that channel and tell the worker to end, or a look-alike that fetches another.
package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"runtime"
	"sync"
	"syscall"
	"time"
)

type session struct {
	id   int
	jobs chan int
}

func (s *session) Jobs() chan int { return s.jobs }

//go:noinline
func (s *session) submit() { s.jobs <- -1 }

type request struct {
	id, size int
	reply    chan string
}

var (
	byID     = map[int]chan int{}
	sessions []*session
	registry sync.Map
	current  interface{ Jobs() chan int }
	inbox    = make(chan chan int, 1)
	requests = make(chan *request)
	lifetime = context.Background()
	kept     any
)

// start is a switch, since a table of the other sleepers would be a way out too.
func start(sleeper string) {
	switch sleeper {
	case "lookup":
		go func() { work(); byID[os.Getpid()] <- -1 }()
	case "range":
		go func() {
			work()
			for _, jobs := range byID {
				jobs <- -1
			}
		}()
	case "field":
		go func() {
			work()
			for _, s := range sessions {
				s.jobs <- -1
			}
		}()
	case "assertion":
		go func() { work(); jobs, _ := registry.Load(0); jobs.(chan int) <- -1 }()
	case "getter":
		go func() { work(); current.Jobs() <- -1 }()
	case "message":
		go func() { work(); <-inbox <- -1 }()
	case "handler":
		kept = func(id int) { byID[id] <- -1 }
	case "field handler":
		kept = func(i int) { sessions[i].jobs <- -1 }
	case "range handler":
		kept = func() {
			for _, jobs := range byID {
				jobs <- -1
			}
		}
	case "registry handler":
		kept = func(id int) { jobs, _ := registry.Load(id); jobs.(chan int) <- -1 }
	case "getter handler":
		kept = func() { current.Jobs() <- -1 }
	case "deep handler":
		kept = func(s *session) { s.submit() }
	case "callback":
		kept = func() { registry.Range(func(_, jobs any) bool { jobs.(chan int) <- -1; return true }) }
	case "new handler":
		kept = func() {
			done := make(chan int, 1)
			kept = done
			done <- 1
		}
	case "receiver":
		go func() { work(); <-current.Jobs() }()
	case "context":
		go func() { work(); <-lifetime.Done() }()
	case "replies":
		go func() {
			for r := range requests {
				r.reply <- "done"
			}
		}()
	case "new":
		go func() {
			for {
				work()
				done := make(chan int, 1)
				kept = done
				done <- 1
			}
		}()
	}
}

func serve(group *sync.WaitGroup, jobs <-chan int) {
	defer group.Done()
	for job := range jobs {
		if job < 0 {
			return
		}
	}
}

func manage(group *sync.WaitGroup, jobs chan int) {
	group.Wait()
	close(jobs)
}

// offer and collect are the same with a sender.
func offer(group *sync.WaitGroup, jobs chan<- int) {
	defer group.Done()
	jobs <- 1
}

func collect(group *sync.WaitGroup, jobs <-chan int) {
	group.Wait()
	<-jobs
}

// work takes longer than any test.
func work() { time.Sleep(time.Hour) }

func main() {
	const prSetPtracer = 0x59616d61
	syscall.Syscall(syscall.SYS_PRCTL, prSetPtracer, ^uintptr(0), 0)
	s, group := &session{jobs: make(chan int)}, new(sync.WaitGroup)
	byID[os.Getpid()], sessions, current = s.jobs, append(sessions, s), s
	registry.Store(0, s.jobs)
	inbox <- s.jobs
	group.Add(1)
	if os.Args[1] == "receiver" || os.Args[1] == "context" {
		go offer(group, s.jobs)
		go collect(group, s.jobs)
	} else {
		go serve(group, s.jobs)
		go manage(group, s.jobs)
	}
	start(os.Args[1])
	for dump := make([]byte, 1<<20); bytes.Contains(dump[:runtime.Stack(dump, true)], []byte("[runnable")); {
		time.Sleep(time.Millisecond)
	}
	fmt.Println("ready")
	work()
}
