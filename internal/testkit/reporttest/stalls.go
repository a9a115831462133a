package reporttest

import (
	"time"

	"lockspy/model"
)

// Stalled is Contended after a quarter of an hour, with a limit.
func Stalled() *model.Report {
	b := &builder{Report: Contended()}
	b.Verdict, b.StalledAfter = model.Stalled, model.Age(time.Minute)
	var waiters []int
	for i, t := range b.Threads {
		if t.Wait != nil {
			t.Wait.Age, waiters = model.Age(time.Duration(16-i)*time.Minute), append(waiters, t.TID)
		}
	}
	f := b.finding(model.Stalled, []int{41}, waiters)
	f.Stalled, f.Cause, f.Cure = true, "The holder keeps the lock while it sleeps or retries.", "Release the lock between tries."
	return b.Report
}

// Suspicious is a clear process with a main thread that joins a reader, a busy loop, an old wait and an idle pool.
func Suspicious() *model.Report {
	b := build(model.Clear, "importer", 60)
	b.resource(model.Join, "fetcher", 61)
	b.resource(model.Pipe, "/run/feed.fifo")
	b.resource(model.Condvar, "flushed")
	b.resource(model.Condvar, "work_ready")
	b.pool(30, 100, "pool-%d", "work_ready", "next_job pool.c:22")
	b.waiter(60, "importer", "fetcher", "main import.c:90").Wait.Age = model.Age(3 * time.Hour)
	*b.waiter(61, "fetcher", "/run/feed.fifo", "read_feed feed.c:14").Wait = model.Wait{Resource: "/run/feed.fifo", Mode: model.Reading, Age: model.Age(14 * time.Minute)}
	parser := b.thread(62, "parser", "runs", "skip_blanks parse.c:7")
	parser.State, parser.Samples = model.Running, []int{parser.Stack}
	b.waiter(63, "syncer", "flushed", "sync_all store.c:51").Wait.Age = model.Age(40 * time.Second)
	b.Suspects = []model.Suspect{{Kind: model.MainThread, Actors: IDs(60)}, {Kind: model.BusyLoop, Actors: IDs(62)}, {Kind: model.OldWait, Actors: IDs(61)}, {Kind: model.OldWait, Actors: IDs(63)}}
	return b.Report
}

// Bystander is a cycle through a pipe that is no finding.
func Bystander() *model.Report {
	r := pipe()
	r.Verdict, r.Findings, r.Suspects = model.Contended, nil, []model.Suspect{{Kind: model.BystanderCycle, Actors: IDs(500, 600)}}
	return r
}
