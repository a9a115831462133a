// Stored has an outbox whose lock is held over a send, and whose usual receiver waits for that lock. Its argument
// names a second receiver, which a live goroutine has yet to come by. With "elsewhere" all of those are another outbox's.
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

type drainer interface{ Drain() }

// registry is what a live goroutine goes through later.
type registry struct {
	drainers  map[string]drainer
	callbacks []func()
	visitors  []func(*outbox)
	plugins   []any
	outboxes  map[int]*outbox
}

// origin has a function's address as a number, as the runtime's own caches do. Nothing can call that.
var origin struct {
	entry uintptr
	file  string
}

func main() {
	const prSetPtracer = 0x59616d61
	syscall.Syscall(syscall.SYS_PRCTL, prSetPtracer, ^uintptr(0), 0)
	signal.Notify(make(chan os.Signal, 1), syscall.SIGTERM)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		panic(err)
	}
	go http.Serve(listener, nil)
	go tick()
	setUp(os.Args[1])
	for dump := make([]byte, 1<<20); bytes.Contains(dump[:runtime.Stack(dump, true)], []byte("[runnable")); {
		time.Sleep(time.Millisecond)
	}
	fmt.Println("ready")
	work()
}

// work takes longer than any test.
func work() { time.Sleep(time.Hour) }

func tick() {
	for {
		work()
		<-time.After(time.Second)
	}
}

//go:noinline
func setUp(scene string) {
	o, r := newOutbox(), new(registry)
	// Another request would wait for the lock, as deliver does.
	http.HandleFunc("/deliver", func(http.ResponseWriter, *http.Request) { o.deliver() })
	other := &outbox{queue: make(chan int)}
	go r.run()
	switch scene {
	case "interface":
		r.drainers = map[string]drainer{"outbox": o}
	case "closure":
		r.callbacks = []func(){func() { <-o.queue }}
	case "handler":
		http.HandleFunc("/drain", func(http.ResponseWriter, *http.Request) { o.Drain() })
	case "argument":
		r.visitors = []func(*outbox){func(o *outbox) { <-o.queue }}
		go r.visitLater(o)
	case "assertion":
		r.plugins = []any{o}
	case "map":
		r.outboxes = map[int]*outbox{1: o}
		go r.sweep()
	case "lookup":
		r.outboxes = map[int]*outbox{1: o}
		http.HandleFunc("/drain", func(_ http.ResponseWriter, request *http.Request) { r.outboxes[len(request.Host)].Drain() })
	case "spawn":
		http.HandleFunc("/drain", func(http.ResponseWriter, *http.Request) { go o.Drain() })
	case "deep":
		go func() {
			work()
			o.flush()
		}()
	case "beside":
		http.HandleFunc("/renew", func(http.ResponseWriter, *http.Request) {
			go openOutbox().Drain()
			go o.Drain()
		})
	case "successor":
		http.HandleFunc("/renew", func(http.ResponseWriter, *http.Request) { go takeOver(&outbox{queue: make(chan int)}, o) })
	case "helper":
		http.HandleFunc("/renew", func(http.ResponseWriter, *http.Request) {
			latest = &outbox{queue: make(chan int)}
			start(o)
		})
	case "newcomer":
		http.HandleFunc("/open", func(http.ResponseWriter, *http.Request) {
			go openOutbox().Drain()
			start(&outbox{queue: make(chan int)})
			fresh := &outbox{queue: make(chan int)}
			go func() { <-fresh.queue }()
		})
	case "address":
		pc, file, _, _ := runtime.Caller(0)
		origin.entry, origin.file = runtime.FuncForPC(pc).Entry(), file
	case "elsewhere":
		r.drainers, r.callbacks, r.plugins = map[string]drainer{"outbox": other}, []func(){other.Drain}, []any{other}
		inboxes := map[int]*inbox{}
		http.HandleFunc("/take", func(_ http.ResponseWriter, request *http.Request) { inboxes[len(request.Host)].take() })
	}
}

func (r *registry) run() {
	work()
	r.callAll()
}

//go:noinline
func (r *registry) callAll() {
	for _, d := range r.drainers {
		d.Drain()
	}
	for _, callback := range r.callbacks {
		callback()
	}
	for _, plugin := range r.plugins {
		plugin.(drainer).Drain()
	}
}

func (r *registry) visitLater(o *outbox) {
	work()
	for _, visit := range r.visitors {
		visit(o)
	}
}

func (r *registry) sweep() {
	work()
	for _, o := range r.outboxes {
		o.Drain()
	}
}

// inbox has its channel where an outbox has.
type inbox struct {
	mu    sync.Mutex
	queue chan int
}

//go:noinline
func (i *inbox) take() { <-i.queue }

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

var latest *outbox

func openOutbox() *outbox { return &outbox{queue: make(chan int)} }

//go:noinline
func start(o *outbox) { go o.Drain() }

//go:noinline
func takeOver(o, old *outbox) {
	latest = o
	old.Drain()
}

func (o *outbox) Drain() { <-o.queue }

//go:noinline
func (o *outbox) flush() { o.flushAll() }

//go:noinline
func (o *outbox) flushAll() { o.flushBatch() }

//go:noinline
func (o *outbox) flushBatch() { o.flushOne() }

//go:noinline
func (o *outbox) flushOne() { <-o.queue }
