// Cancellable has goroutines that wait for each other in a select beside their context, or in a range, and
// the healthy ones that look most like them. SIGTERM cancels the context, and a sleeper keeps the process alive.
package main

import (
	"bytes"
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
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
	ctx, _ := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	for _, scenes := range os.Args[1:] {
		start(ctx, scenes)
	}
	go work()
	for dump := make([]byte, 1<<20); bytes.Contains(dump[:runtime.Stack(dump, true)], []byte("[runnable")) && os.Args[1] != "busy"; {
		time.Sleep(time.Millisecond)
	}
	fmt.Println("ready")
	<-ctx.Done()
}

// start is a switch, since a table of the scenes would be a way out.
func start(ctx context.Context, scenes string) {
	switch scenes {
	case "cycles":
		sendFirst(ctx)
		askItself(ctx)
		collectLate(ctx)
		askUnderLock(ctx)
		stopUnderLock(ctx)
		exhaustPool(ctx)
	case "findings":
		closeLate(ctx)
		closeOnReturn(ctx)
		quitLate(ctx)
		feedOnRequest(ctx)
		nestInGroup(ctx)
	case "busy":
		computeInGroup(ctx)
	case "healthy":
		consumeSlowly(ctx)
		generateAhead(ctx)
		awaitWork(ctx)
		sendWithTimeout(ctx)
		feedSlowly(ctx)
		closeResults(ctx)
		shareSlots(ctx)
		queueForGroup(ctx)
	}
}

// work takes longer than any test.
func work() { time.Sleep(time.Hour) }

func greet(ctx context.Context, in <-chan int, out chan<- int) {
	select {
	case out <- 1:
		<-in
	case <-ctx.Done():
	}
}

func sendFirst(ctx context.Context) {
	a, b := make(chan int), make(chan int)
	go greet(ctx, a, b)
	go greet(ctx, b, a)
}

type actor struct {
	inbox chan func()
	quit  chan struct{}
}

func (a *actor) loop() {
	for {
		select {
		case message := <-a.inbox:
			message()
		case <-a.quit:
			return
		}
	}
}

func (a *actor) post(message func()) {
	select {
	case a.inbox <- message:
	case <-a.quit:
	}
}

func askItself(context.Context) {
	a := &actor{make(chan func()), make(chan struct{})}
	go a.loop()
	a.post(func() { a.post(work) })
}

func compute(ctx context.Context, group *sync.WaitGroup, results chan<- int) {
	defer group.Done()
	select {
	case results <- 1:
	case <-ctx.Done():
	}
}

func collect(group *sync.WaitGroup, results chan int) {
	group.Wait()
	<-results
}

func collectLate(ctx context.Context) {
	group, results := new(sync.WaitGroup), make(chan int)
	group.Add(1)
	go compute(ctx, group, results)
	go collect(group, results)
}

type client struct {
	mu      sync.Mutex
	replies chan int
}

func (c *client) ask(ctx context.Context) {
	c.mu.Lock()
	defer c.mu.Unlock()
	go c.reply()
	select {
	case <-c.replies:
	case <-ctx.Done():
	}
}

func (c *client) reply() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.replies <- 1
}

func askUnderLock(ctx context.Context) { go (&client{replies: make(chan int)}).ask(ctx) }

type service struct {
	mu   sync.Mutex
	done chan struct{}
}

func (s *service) finish() {
	s.mu.Lock()
	defer s.mu.Unlock()
	close(s.done)
}

func (s *service) stop(ctx context.Context) {
	s.mu.Lock()
	defer s.mu.Unlock()
	go s.finish()
	select {
	case <-ctx.Done():
	case <-s.done:
	}
}

func stopUnderLock(ctx context.Context) { go (&service{done: make(chan struct{})}).stop(ctx) }

type connector struct {
	driver.Connector
	driver.Conn
}

func (c connector) Connect(context.Context) (driver.Conn, error) { return c, nil }

func exhaustPool(ctx context.Context) {
	db := sql.OpenDB(connector{})
	db.SetMaxOpenConns(1)
	db.Conn(ctx)
	go db.Conn(ctx)
	go db.Conn(context.Background())
}

// limited runs a few functions at a time.
type limited struct{ slots chan struct{} }

func (l *limited) done() { <-l.slots }

func (l *limited) start(f func()) {
	l.slots <- struct{}{}
	go l.run(f)
}

func (l *limited) run(f func()) {
	defer l.done()
	f()
}

func nestInGroup(context.Context) {
	group := &limited{make(chan struct{}, 1)}
	group.start(func() { group.start(work) })
}

func serve(group *sync.WaitGroup, jobs <-chan int) {
	defer group.Done()
	for range jobs {
	}
}

func waitThenClose(group *sync.WaitGroup, channel chan int) {
	group.Wait()
	close(channel)
}

func startPool() (*sync.WaitGroup, chan int) {
	group, jobs := new(sync.WaitGroup), make(chan int)
	group.Add(1)
	go serve(group, jobs)
	return group, jobs
}

func closeLate(context.Context) { go waitThenClose(startPool()) }

func manage(group *sync.WaitGroup, jobs chan int) {
	defer close(jobs)
	group.Wait()
}

func closeOnReturn(context.Context) { go manage(startPool()) }

var handlers []func()

// feedOnRequest is healthy, but only a search of the heap tells it from closeOnReturn.
func feedOnRequest(context.Context) {
	group, jobs := startPool()
	handlers = append(handlers, func() { jobs <- 1 })
	go manage(group, jobs)
}

type reporter struct {
	group  sync.WaitGroup
	events chan int
	quit   chan struct{}
}

func (r *reporter) report() {
	defer r.group.Done()
	select {
	case r.events <- 1:
	case <-r.quit:
	}
}

func (r *reporter) stop() {
	r.group.Wait()
	close(r.quit)
	<-r.events
}

// quitLate is a finding, since the cancellation is held up too.
func quitLate(context.Context) {
	r := &reporter{events: make(chan int), quit: make(chan struct{})}
	r.group.Add(1)
	go r.report()
	go r.stop()
}

// The rest are healthy.

func generate(ctx context.Context, out chan<- int) {
	for {
		select {
		case out <- 1:
		case <-ctx.Done():
			return
		}
	}
}

func consumeSlowly(ctx context.Context) {
	numbers := make(chan int)
	go generate(ctx, numbers)
	go func() {
		for range numbers {
			work()
		}
	}()
}

func generateAhead(ctx context.Context) {
	numbers, requests := make(chan int), make(chan int)
	go generate(ctx, numbers)
	go func() {
		for range requests {
			<-numbers
		}
	}()
}

func relay(ctx context.Context, in <-chan int, out chan<- int) {
	for {
		select {
		case n := <-in:
			out <- n
		case <-ctx.Done():
			return
		}
	}
}

func awaitWork(ctx context.Context) {
	a, b := make(chan int), make(chan int)
	go relay(ctx, a, b)
	go relay(ctx, b, a)
}

func greetBriefly(ctx context.Context, in <-chan int, out chan<- int) {
	select {
	case out <- 1:
		<-in
	case <-ctx.Done():
	case <-time.After(time.Hour):
	}
}

func sendWithTimeout(ctx context.Context) {
	a, b := make(chan int), make(chan int)
	go greetBriefly(ctx, a, b)
	go greetBriefly(ctx, b, a)
}

func feedSlowly(context.Context) {
	group, jobs := startPool()
	go waitThenClose(group, jobs)
	go func() {
		work()
		jobs <- 1
	}()
}

func closeResults(context.Context) {
	group, _ := startPool()
	go waitThenClose(group, make(chan int))
}

func useSlot(ctx context.Context, slots chan struct{}) {
	select {
	case slots <- struct{}{}:
		work()
		<-slots
	case <-ctx.Done():
	}
}

func shareSlots(ctx context.Context) {
	slots := make(chan struct{}, 1)
	for i := 0; i < 3; i++ {
		go useSlot(ctx, slots)
	}
}

// queueForGroup has a function that waits to start another, and one that will end.
func queueForGroup(context.Context) {
	group := &limited{make(chan struct{}, 2)}
	group.start(work)
	group.start(func() { group.start(work) })
}

// computeInGroup is the same with one that runs.
func computeInGroup(context.Context) {
	group, started := &limited{make(chan struct{}, 2)}, make(chan bool)
	group.start(func() {
		for {
		}
	})
	group.start(func() {
		close(started)
		group.start(work)
	})
	<-started
}
