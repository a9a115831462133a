// Unseen has an outbox whose lock is held over a send, and whose usual receiver waits for that lock. Its argument names a
// second receiver that goes through reflection or lies deep in a large heap, or a look-alike. Without the tag "ways" there is none.
package main

import (
	"bytes"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/signal"
	"runtime"
	"sync"
	"syscall"
	"time"
)

func main() {
	const prSetPtracer = 0x59616d61
	syscall.Syscall(syscall.SYS_PRCTL, prSetPtracer, ^uintptr(0), 0)
	signal.Notify(make(chan os.Signal, 1), syscall.SIGTERM)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		panic(err)
	}
	go http.Serve(listener, nil)
	setUp()
	for dump := make([]byte, 1<<20); bytes.Contains(dump[:runtime.Stack(dump, true)], []byte("[runnable")); {
		time.Sleep(time.Millisecond)
	}
	fmt.Println("ready")
	work()
}

// work takes longer than any test.
func work() { time.Sleep(time.Hour) }

//go:noinline
func setUp() {
	o, locked := &outbox{queue: make(chan int)}, make(chan bool)
	go o.post(locked)
	<-locked
	go o.deliver()
	farDown(o)
}

// farDown keeps the stale pointers that a scene leaves on the stack away from the pages of live frames.
//
//go:noinline
func farDown(o *outbox) byte {
	var padding [32 << 10]byte
	padding[len(os.Args)]++
	addWay(os.Args[1], o)
	return padding[len(os.Args[1])]
}

type link struct {
	next  *link
	value any
	_     [8000]byte
}

var chain *link

// bury puts a value at the end of a list of 100 MB.
func bury(value any) {
	chain = &link{value: value}
	for i := 0; i < 12_500; i++ {
		chain = &link{next: chain}
	}
}

type outbox struct {
	mu    sync.Mutex
	queue chan int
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
