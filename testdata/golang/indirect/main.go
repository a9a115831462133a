// Indirect has three outboxes whose lock is held over a send, and whose usual receiver waits for that lock.
// Two have a second receiver, behind an interface and behind a func value. Beside them is a cycle of receives.
package main

import (
	"bytes"
	"fmt"
	"runtime"
	"sync"
	"syscall"
	"time"
)

func main() {
	const prSetPtracer = 0x59616d61
	syscall.Syscall(syscall.SYS_PRCTL, prSetPtracer, ^uintptr(0), 0)
	go drainLater(newOutbox())
	o := newOutbox()
	go callLater(func() { <-o.queue })
	newOutbox()
	go drainLater(&outbox{queue: make(chan int)})
	a, b := make(chan int), make(chan int)
	go answer(a, b)
	go answer(b, a)
	for dump := make([]byte, 1<<20); bytes.Contains(dump[:runtime.Stack(dump, true)], []byte("[runnable")); {
		time.Sleep(time.Millisecond)
	}
	fmt.Println("ready")
	work()
}

// work takes longer than any test.
func work() { time.Sleep(time.Hour) }

func answer(in <-chan int, out chan<- int) { out <- <-in }

type outbox struct {
	mu    sync.Mutex
	queue chan int
}

func newOutbox() *outbox {
	o, locked := &outbox{queue: make(chan int)}, make(chan bool)
	go o.post(locked)
	<-locked
	go o.deliver()
	return o
}

func (o *outbox) post(locked chan bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	close(locked)
	o.queue <- 1
}

func (o *outbox) deliver() {
	o.mu.Lock()
	defer o.mu.Unlock()
	<-o.queue
}

func (o *outbox) Drain() { <-o.queue }

//go:noinline
func drainLater(d interface{ Drain() }) {
	work()
	d.Drain()
}

//go:noinline
func callLater(f func()) {
	work()
	f()
}
