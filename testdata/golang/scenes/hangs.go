package main

import "sync"

func startHangs() {
	for _, scene := range []func(){
		crossDeferred, crossPlain, crossGlobals, crossInLoop, crossWrapped, crossLockers, crossShards, reenter, readAgain, upgrade, crossReaders,
		initialiseAgain, sendUnderLock, selectUnderLock, receiveUnderLock, waitUnderLock, nestMonitors, crossSends, drainLate, feedOwnQueue,
	} {
		scene()
	}
}

type account struct {
	balance int
	mu      sync.Mutex
}

func (from *account) transfer(to *account, g *gate) {
	from.mu.Lock()
	defer from.mu.Unlock()
	g.pass()
	to.mu.Lock()
	defer to.mu.Unlock()
	to.balance += from.balance
}

func (a *account) audit(g *gate) int {
	g.pass()
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.balance
}

func crossDeferred() {
	a, b, g := new(account), new(account), newGate(3)
	go a.transfer(b, g)
	go b.transfer(a, g)
	go a.audit(g)
}

type node struct {
	name, label string
	guard       sync.Mutex
}

func link(a, b *node, g *gate) {
	a.guard.Lock()
	g.pass()
	b.guard.Lock()
	a.name = b.label
	b.guard.Unlock()
	a.guard.Unlock()
}

func crossPlain() {
	a, b, g := new(node), new(node), newGate(2)
	go link(a, b, g)
	go link(b, a, g)
}

var (
	depot struct {
		crates int
		mu     sync.Mutex
	}
	office = &desk{}
)

type desk struct {
	papers []string
	drawer sync.Mutex
}

func ship(g *gate) {
	depot.mu.Lock()
	g.pass()
	office.file()
	depot.mu.Unlock()
}

//go:noinline
func (d *desk) file() {
	d.drawer.Lock()
	d.papers = nil
	d.drawer.Unlock()
}

func bill(g *gate) {
	office.drawer.Lock()
	defer func() {
		office.papers = nil
		office.drawer.Unlock()
	}()
	g.pass()
	depot.mu.Lock()
	depot.crates--
	depot.mu.Unlock()
}

func crossGlobals() {
	g := newGate(2)
	go ship(g)
	go bill(g)
}

func lockAll(g *gate, locks ...*sync.Mutex) {
	for _, lock := range locks {
		lock.Lock()
		defer lock.Unlock()
		g.pass()
	}
}

func crossInLoop() {
	a, b, g := new(sync.Mutex), new(sync.Mutex), newGate(2)
	go lockAll(g, a, b)
	go lockAll(g, b, a)
}

type room struct {
	guests int
	door   sync.Mutex
}

//go:noinline
func (r *room) enter() { r.door.Lock() }

//go:noinline
func (r *room) leave() { r.door.Unlock() }

func visit(first, second *room, g *gate) {
	first.enter()
	g.pass()
	second.enter()
	second.guests++
	second.leave()
	first.leave()
}

func crossWrapped() {
	a, b, g := new(room), new(room), newGate(2)
	go visit(a, b, g)
	go visit(b, a, g)
}

//go:noinline
func nest(outer, inner sync.Locker, g *gate) {
	outer.Lock()
	defer outer.Unlock()
	g.pass()
	inner.Lock()
	defer inner.Unlock()
}

func crossLockers() {
	a, b, g := new(sync.Mutex), new(sync.RWMutex), newGate(2)
	go nest(a, b.RLocker(), g)
	go nest(b, a, g)
}

type shardedMap struct {
	shards [8]struct {
		entries map[int]int
		sync.Mutex
	}
}

func (m *shardedMap) move(from, to int, g *gate) {
	m.shards[from].Lock()
	g.pass()
	m.shards[to].Lock()
	m.shards[to].entries = m.shards[from].entries
	m.shards[to].Unlock()
	m.shards[from].Unlock()
}

func crossShards() {
	m, g := new(shardedMap), newGate(2)
	go m.move(1, 5, g)
	go m.move(5, 1, g)
}

type cache[T any] struct {
	values []T
	mu     sync.Mutex
}

func (c *cache[T]) size() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.values)
}

func (c *cache[T]) trim() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.values = c.values[:c.size()/2]
}

func reenter() { go new(cache[string]).trim() }

type table struct {
	rows []string
	mu   sync.RWMutex
}

func (t *table) count() int {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return len(t.rows)
}

func (t *table) report() int {
	t.mu.RLock()
	defer t.mu.RUnlock()
	go t.truncate()
	awaitWriter(&t.mu)
	return t.count()
}

func (t *table) truncate() {
	t.mu.Lock()
	t.rows = nil
	t.mu.Unlock()
}

func readAgain() { go new(table).report() }

func (t *table) fill() {
	t.mu.RLock()
	if len(t.rows) == 0 {
		t.mu.Lock()
		t.rows = []string{"first"}
		t.mu.Unlock()
	}
	t.mu.RUnlock()
}

func upgrade() { go new(table).fill() }

func (t *table) copyTo(other *table, g *gate) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	g.pass()
	other.mu.Lock()
	defer other.mu.Unlock()
	other.rows = t.rows
}

// browse is a reader that will let go, which frees no writer while another reader stays.
func (t *table) browse(g *gate) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	g.pass()
	work()
}

func crossReaders() {
	a, b, g := new(table), new(table), newGate(3)
	go a.copyTo(b, g)
	go b.copyTo(a, g)
	go a.browse(g)
}

var configured sync.Once

func configure() { configured.Do(func() { configure() }) }

func initialiseAgain() { go configure() }

type hub struct {
	mu     sync.Mutex
	events chan int
	urgent chan string
	total  int
}

func (h *hub) publish(g *gate) {
	h.mu.Lock()
	defer h.mu.Unlock()
	g.pass()
	h.events <- 1
}

//go:noinline
func (h *hub) next() int { return <-h.events }

func (h *hub) tally(g *gate) {
	for g.pass(); ; {
		h.mu.Lock()
		h.total++
		h.mu.Unlock()
		h.total += h.next()
	}
}

func sendUnderLock() {
	h, g := &hub{events: make(chan int)}, newGate(2)
	go h.publish(g)
	go h.tally(g)
}

func (h *hub) offer(g *gate) {
	h.mu.Lock()
	g.pass()
	select {
	case h.events <- 1:
	case h.urgent <- "now":
	}
	h.mu.Unlock()
}

func (h *hub) dispatch(g *gate) {
	for g.pass(); ; {
		h.mu.Lock()
		h.total++
		h.mu.Unlock()
		select {
		case <-h.events:
		case <-h.urgent:
		}
	}
}

func selectUnderLock() {
	h, g := &hub{events: make(chan int), urgent: make(chan string)}, newGate(2)
	go h.offer(g)
	go h.dispatch(g)
}

type service struct {
	mu      sync.Mutex
	stopped chan struct{}
	workers sync.WaitGroup
	changed *sync.Cond
	served  int
}

func (s *service) stop(g *gate) {
	s.mu.Lock()
	defer s.mu.Unlock()
	g.pass()
	<-s.stopped
}

func (s *service) loop(g *gate) {
	defer close(s.stopped)
	g.pass()
	s.mu.Lock()
	s.served++
	s.mu.Unlock()
}

func receiveUnderLock() {
	s, g := &service{stopped: make(chan struct{})}, newGate(2)
	go s.stop(g)
	go s.loop(g)
}

func (s *service) shutDown(g *gate) {
	s.mu.Lock()
	defer s.mu.Unlock()
	g.pass()
	s.workers.Wait()
}

func (s *service) handle(g *gate) {
	defer s.workers.Done()
	g.pass()
	s.mu.Lock()
	s.served++
	s.mu.Unlock()
}

func (s *service) dawdle() {
	defer s.workers.Done()
	work()
}

func waitUnderLock() {
	s, g := new(service), newGate(2)
	s.workers.Add(2)
	go s.shutDown(g)
	go s.handle(g)
	go s.dawdle()
}

func (s *service) awaitChange(g *gate) {
	s.mu.Lock()
	defer s.mu.Unlock()
	g.pass()
	s.changed.L.Lock()
	s.changed.Wait()
	s.changed.L.Unlock()
}

func (s *service) change(g *gate) {
	g.pass()
	s.mu.Lock()
	s.changed.Broadcast()
	s.mu.Unlock()
}

func nestMonitors() {
	s, g := &service{changed: sync.NewCond(new(sync.Mutex))}, newGate(2)
	go s.awaitChange(g)
	go s.change(g)
}

func exchange(out chan<- int, in <-chan int) {
	out <- 1
	<-in
}

func crossSends() {
	a, b := make(chan int), make(chan int)
	go exchange(a, b)
	go exchange(b, a)
}

func gather() (sum int) {
	var group sync.WaitGroup
	results := make(chan int)
	group.Add(1)
	go compute(&group, results)
	group.Wait()
	close(results)
	for n := range results {
		sum += n
	}
	return sum
}

func compute(group *sync.WaitGroup, results chan<- int) {
	defer group.Done()
	results <- 1
}

func drainLate() { go gather() }

func crawl(pages chan int) {
	for page := range pages {
		pages <- 2 * page
		pages <- 2*page + 1
	}
}

func feedOwnQueue() {
	pages := make(chan int, 4)
	pages <- 1
	go crawl(pages)
}
