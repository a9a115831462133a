package main

import (
	"runtime"
	"sync"
	"time"
)

var leaked sync.Mutex

// startStalls has a lock whose holder has returned, and one whose holder sleeps.
func startStalls() {
	leaked.Lock()
	go awaitLeaked()
	holdSlowly()
}

func awaitLeaked() {
	leaked.Lock()
	defer leaked.Unlock()
}

// startTraffic keeps locks and channels contended, stacks growing and the collector at work.
func startTraffic() {
	accounts, t, h := make([]account, 3), new(table), &hub{events: make(chan int)}
	for i := 0; i < 12; i++ {
		go func(i int) {
			for {
				accounts[i%2].pay(&accounts[2])
				if t.count(); i%4 == 0 {
					t.truncate()
				}
				h.mu.Lock()
				h.events <- descend(i * 40)
				h.mu.Unlock()
			}
		}(i)
	}
	go func() {
		for n := 0; ; n += 1 + h.next()%2 {
			if n%64 == 0 {
				runtime.GC()
			}
		}
	}()
}

func (from *account) pay(to *account) {
	from.mu.Lock()
	defer from.mu.Unlock()
	to.mu.Lock()
	defer to.mu.Unlock()
	time.Sleep(100 * time.Microsecond)
}

func descend(depth int) int {
	if depth == 0 {
		runtime.Gosched()
		return 0
	}
	return descend(depth-1) + 1
}

type session struct {
	inbox chan string
	quit  chan struct{}
}

func (s *session) serve(started *sync.WaitGroup) {
	started.Done()
	select {
	case <-s.inbox:
	case <-s.quit:
	}
}

// startCrowd is a server with many idle sessions, each with a channel of its own.
func startCrowd(count int) {
	var started sync.WaitGroup
	started.Add(count)
	for quit := make(chan struct{}); count > 0; count-- {
		go (&session{make(chan string), quit}).serve(&started)
	}
	started.Wait()
}
