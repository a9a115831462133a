package reporttest

import (
	"fmt"

	"lockspy/model"
)

// Samples returns one report of each shape that the views tell apart.
func Samples() map[string]*model.Report {
	return map[string]*model.Report{
		"pair": Pair(), "ring": Rings(1, 300), "cycles": Rings(50, 2), "inferred": inferred(), "stuck": stuck(),
		"pipe": pipe(), "contended": Contended(), "clear": blind(), "potential": potential(), "survey": survey(), "hostile": Hostile(),
	}
}

// Pair is two threads in a cycle, with others behind them and beside them.
func Pair() *model.Report {
	b := build(model.Deadlock, "ledgerd", 4121)
	b.resource(model.Mutex, "journal_lock", 4124)
	b.resource(model.Mutex, "bank.accounts[3].lock", 4123)
	b.resource(model.Join, "flusher", 4123)
	b.resource(model.Condvar, "jobs.ready")
	b.waiter(4121, "ledgerd", "flusher", "main main.c:30")
	b.waiter(4123, "flusher", "journal_lock", "flush_batch journal.c:88", "flush_loop journal.c:140")
	b.waiter(4124, "rotator", "bank.accounts[3].lock", "close_segment rotate.c:41", "rotate_loop rotate.c:77")
	workers := b.pool(36, 4200, "worker-%d", "journal_lock", "append journal.c:52", "serve main.c:18")
	b.pool(12, 4300, "io-%d", "jobs.ready", "next_job pool.c:22")
	b.finding(model.Deadlock, []int{4123, 4124}, []int{4121}, workers)
	return b.Report
}

// Rings is some cycles of one length.
func Rings(rings, length int) *model.Report {
	b := build(model.Deadlock, "relay", 100)
	b.thread(100, "relay", "is in epoll_wait", "main relay.c:90")
	for ring := range rings {
		var tids []int
		for i := range length {
			n, next := ring*length+i, ring*length+(i+1)%length
			lock := b.resource(model.Mutex, fmt.Sprintf("links[%d].lock", next), 1000+next)
			tids = append(tids, b.waiter(1000+n, fmt.Sprintf("link-%d", n), lock.ID, "forward relay.c:31", "link_loop relay.c:58").TID)
		}
		b.finding(model.Deadlock, tids)
	}
	return b.Report
}

// Crowd is Pair with n more threads, each with a stack of its own, queued on a tenth as many locks.
func Crowd(n int) *model.Report {
	b := &builder{Report: Pair(), stacks: map[string]int{}}
	for i := range n {
		lock := fmt.Sprintf("shards[%d].lock", i/10)
		if i%10 == 0 {
			b.resource(model.Mutex, lock, 4123)
		}
		b.waiter(10000+i, fmt.Sprintf("client-%d", i), lock, fmt.Sprintf("query_%d query.c:%d", i, i+1), "dispatch server.c:70", "serve main.c:18")
		b.Findings[0].Blocked = append(b.Findings[0].Blocked, model.ID{TID: 10000 + i})
	}
	return b.Report
}

func inferred() *model.Report {
	b := build(model.Deadlock, "atlas", 700)
	tiles := b.resource(model.RWLock, "tiles", 702)
	tiles.Detail, tiles.Holders[0].Evidence, tiles.Holders[0].Source = "1 reader", model.Inferred, "its stack holds the lock's address"
	b.resource(model.Mutex, "heap mutex 0x55d0c2a0", 701)
	b.waiter(701, "loader", "tiles", "reload atlas.c:40").Wait.Mode = "write"
	b.waiter(702, "render", "heap mutex 0x55d0c2a0", "on_alarm atlas.c:12")
	b.Stacks[1] = append(b.Stacks[1][:3],
		model.Frame{Signal: true, Runtime: true},
		model.Frame{Function: "_int_malloc", Runtime: true}, model.Frame{Function: "malloc", Runtime: true},
		model.Frame{Module: "/bin/atlas", Offset: 0x12f4}, model.Frame{Function: "draw", Module: "/bin/atlas", Offset: 0x1400, Guessed: true})
	*b.waiter(703, "lookup", "tiles", "find atlas.c:66").Wait = model.Wait{Resource: "tiles", Mode: "read", Behind: 701}
	f := b.finding(model.Deadlock, []int{701, 702}, []int{703})
	f.Certainty, f.Doubt = model.Likely, note("An rwlock does not record its readers, so the holder of tiles was inferred.")
	return b.Report
}

func stuck() *model.Report {
	b := build(model.Stuck, "solver", 300)
	b.resource(model.Barrier, "step_done").Detail = "3 of 4 arrived"
	b.resource(model.Mutex, "log_lock", 309).Holders[0].Gone = true
	b.resource(model.Join, "cell-0", 301)
	b.waiter(300, "solver", "cell-0", "main solver.c:80")
	f := b.finding(model.Stuck, b.pool(3, 301, "cell-%d", "step_done", "step solver.c:33"), []int{300})
	f.Cause, f.Cure = "The barrier needs one more thread, and none is left.", "Make every thread reach it on every path."
	f = b.finding(model.Stuck, b.pool(1, 310, "logger-%d", "log_lock", "flush log.c:9"))
	f.Cause, f.Cure = "The holder exited without unlocking.", "Unlock on every path out of the thread."
	return b.Report
}

func pipe() *model.Report {
	b := build(model.Deadlock, "builder", 500)
	b.resource(model.Child, "cc", 600)
	b.waiter(500, "builder", "cc", "run_step build.c:61")
	idle := b.pool(200, 2000, "pool-%d", "build_lock", "take pool.c:15")
	b.resource(model.Mutex, "build_lock", 500)
	b.resource(model.Pipe, "pipe:[8841]", append([]int{500}, idle...)...).Any = true
	b.process(model.Process{PID: 600, Name: "cc", Followed: true})
	b.waiter(600, "cc", "pipe:[8841]", "emit diag.c:7").Wait.Mode = "write"
	b.finding(model.Deadlock, append([]int{500, 600}, idle...))
	return b.Report
}

// Contended is a queue behind a queue behind a thread that sleeps.
func Contended() *model.Report {
	b := build(model.Contended, "cached", 40)
	b.thread(40, "cached", "is in epoll_wait", "main cached.c:99")
	b.resource(model.Mutex, "store.lock", 41)
	b.resource(model.Mutex, "index_lock", 42)
	b.thread(41, "loader", "sleeps", "fetch origin.c:20", "load store.c:64")
	b.waiter(42, "indexer", "store.lock", "reindex index.c:35")
	b.pool(8, 50, "worker-%d", "index_lock", "lookup index.c:12")
	b.waiter(60, "stats", "store.lock", "count stats.c:8").Wait.Timed = true
	return b.Report
}

func blind() *model.Report {
	b := build(model.Clear, "backupd", 80)
	b.Processes[0].Stopped = true
	b.resource(model.Condvar, "work_ready")
	b.pool(4, 90, "zip-%d", "work_ready", "next zip.c:10")
	t := b.thread(80, "backupd", "is in fsync")
	t.State, t.Wchan, t.Gap = model.Uninterruptible, "nfs_wait_on_request", "its registers could not be read"
	b.Stacks[t.Stack] = nil
	b.Notes = []model.Note{note("This is a Go program. Waits between goroutines cannot be seen; SIGQUIT or Delve shows them.")}
	return b.Report
}

func potential() *model.Report {
	b := build(model.Potential, "bank", 900)
	b.resource(model.Mutex, "checking.lock")
	b.resource(model.Mutex, "savings.lock")
	b.thread(901, "pay", "")
	b.thread(902, "refund", "")
	b.Stacks[0] = nil
	f := b.finding(model.Potential, []int{901, 902})
	f.Certainty = model.Likely
	f.Orders = []model.Order{
		{TID: 901, Held: "checking.lock", HeldAt: b.stack("transfer bank.c:20", "pay bank.c:41"), Wants: "savings.lock", WantsAt: b.stack("transfer bank.c:21", "pay bank.c:41")},
		{TID: 902, Held: "savings.lock", HeldAt: b.stack("transfer bank.c:20", "refund bank.c:50"), Wants: "checking.lock", WantsAt: b.stack("transfer bank.c:21", "refund bank.c:50")},
	}
	for _, o := range f.Orders {
		f.Schedule = append(f.Schedule, model.Step{TID: o.TID, Action: "takes", Resource: o.Held, Stack: o.HeldAt})
	}
	for _, o := range f.Orders {
		f.Schedule = append(f.Schedule, model.Step{TID: o.TID, Action: "waits for", Resource: o.Wants, Stack: o.WantsAt})
	}
	return b.Report
}

func survey() *model.Report {
	b := &builder{Report: Pair(), stacks: map[string]int{}}
	b.Survey = &model.Survey{Read: 212, Unreadable: 3}
	b.Processes[0].Unit = "ledgerd.service"
	b.process(model.Process{PID: 77, Name: "mailer", Container: "3f9c2ab41d07"})
	b.resource(model.Mutex, "queue_lock", 77)
	b.waiter(77, "mailer", "queue_lock", "enqueue mail.c:14", "retry mail.c:52")
	f := b.finding(model.Deadlock, []int{77})
	f.Cause, f.Cure = "The thread locked a mutex that it already holds.", "Unlock first, or make the mutex recursive."
	return b.Report
}

// Hostile has escape sequences and wide characters in its names.
func Hostile() *model.Report {
	b := build(model.Deadlock, "\x1b]0;owned\a", 10)
	b.resource(model.Mutex, "錠前\"\\N&lt;", 12)
	b.resource(model.Mutex, "\x1b[2Jlock\n", 11)
	b.waiter(11, "書き込み🔒", "錠前\"\\N&lt;", "保存\u009b31m 日記.c:3")
	b.waiter(12, "\u202egnp\xff", "\x1b[2Jlock\n", "rotate \x1b[5m.c:4")
	b.finding(model.Deadlock, []int{11, 12})
	b.Notes = []model.Note{note("a\rb")}
	return b.Report
}
