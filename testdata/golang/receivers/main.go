// Receivers has goroutines that wait for each other with receives alone or through an io.Pipe, beside
// the healthy ones that look most like them. A sleeper keeps the process alive.
package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"runtime"
	"sync"
	"syscall"
	"time"
)

func main() {
	const prSetPtracer = 0x59616d61
	syscall.Syscall(syscall.SYS_PRCTL, prSetPtracer, ^uintptr(0), 0)
	for _, scene := range []func(){
		greetFirst, stopTooLate, loseBuffers, writeUnderLock, closeOnReturn, answerSometimes,
		retrySometimes, awaitOneRequest, startByTimer, startSlowly, takeTokens, readSlowly, finishInTurn,
	} {
		scene()
	}
	for dump := make([]byte, 1<<20); bytes.Contains(dump[:runtime.Stack(dump, true)], []byte("[runnable")); {
		time.Sleep(time.Millisecond)
	}
	fmt.Println("ready")
	work()
}

// work takes longer than any test.
func work() { time.Sleep(time.Hour) }

func answer(in <-chan int, out chan<- int) { out <- <-in }

func greetFirst() {
	a, b := make(chan int), make(chan int)
	go answer(a, b)
	go answer(b, a)
}

type server struct{ quit, done chan struct{} }

func (s *server) run() {
	<-s.quit
	close(s.done)
}

func (s *server) stop() {
	<-s.done
	close(s.quit)
}

func stopTooLate() {
	s := &server{make(chan struct{}), make(chan struct{})}
	go s.run()
	go s.stop()
}

func finish(before <-chan struct{}, done chan<- struct{}) {
	defer close(done)
	<-before
}

func closeOnReturn() {
	a, b := make(chan struct{}), make(chan struct{})
	go finish(a, b)
	go finish(b, a)
}

func offer(in <-chan int, out chan<- int) {
	select {
	case out <- <-in:
	default:
	}
}

// answerSometimes hangs, but retrySometimes looks the same.
func answerSometimes() {
	a, b := make(chan int, 1), make(chan int, 1)
	go offer(a, b)
	go offer(b, a)
}

func recycle(in <-chan []byte, out chan<- []byte) {
	for {
		out <- append(<-in, 0)
	}
}

func loseBuffers() {
	free, full := make(chan []byte, 4), make(chan []byte, 4)
	go recycle(free, full)
	go recycle(full, free)
}

type journal struct {
	mu sync.Mutex
	r  *io.PipeReader
	w  *io.PipeWriter
}

// newJournal returns one whose lock is held over a write.
func newJournal() *journal {
	j, locked := new(journal), make(chan bool)
	j.r, j.w = io.Pipe()
	go j.record(locked)
	<-locked
	return j
}

func (j *journal) record(locked chan bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	close(locked)
	fmt.Fprintln(j.w, "entry")
}

func (j *journal) drain() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.r.Read(make([]byte, 64))
}

func writeUnderLock() { go newJournal().drain() }

// The rest are healthy.

func (j *journal) close() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.w.Close()
}

func readSlowly() {
	j := newJournal()
	go j.close()
	go func(lines *bufio.Scanner) {
		for work(); lines.Scan(); {
		}
	}(bufio.NewScanner(j.r))
}

// retrySometimes is an idle pipeline, whose jobs come from requests.
func retrySometimes() {
	jobs, results := make(chan int, 4), make(chan int, 4)
	go func() {
		for {
			results <- <-jobs
		}
	}()
	go func() {
		for {
			if n := <-results; n < 0 {
				jobs <- -n
			}
		}
	}()
}

// awaitOneRequest closes the channel of requests only to clean up.
func awaitOneRequest() {
	requests, results := make(chan int), make(chan int)
	go func() { results <- <-requests }()
	go func() {
		<-results
		close(requests)
	}()
}

// finishInTurn is a chain, whose first link awaits a request.
func finishInTurn() {
	a, b, c := make(chan struct{}), make(chan struct{}), make(chan struct{})
	go finish(a, b)
	go finish(b, c)
}

func play(in <-chan int, out chan<- int) { out <- 1 + <-in }

func startByTimer() {
	a, b := make(chan int), make(chan int, 1)
	go play(a, b)
	go play(b, a)
	time.AfterFunc(time.Hour, func() { a <- 0 })
}

func startSlowly() {
	a, b := make(chan int), make(chan int, 1)
	go play(a, b)
	go play(b, a)
	go func() {
		work()
		a <- 0
	}()
}

func borrow(outer, inner chan bool) {
	<-outer
	<-inner
	inner <- true
	outer <- true
}

// takeTokens takes them in one order, and the inner one is out.
func takeTokens() {
	outer, inner := make(chan bool, 1), make(chan bool, 1)
	outer <- true
	go borrow(outer, inner)
	go borrow(outer, inner)
}
