// Package reporttest makes reports of every shape, and compares views of them with saved ones.
package reporttest

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"lockspy/model"
)

// builder adds threads to the process that it was last given.
type builder struct {
	*model.Report
	stacks map[string]int
}

func build(verdict model.Verdict, name string, pid int) *builder {
	b := &builder{stacks: map[string]int{}, Report: &model.Report{
		Verdict: verdict, Observation: model.Observation{Taken: time.Date(2026, 3, 14, 3, 12, 0, 0, time.UTC)},
	}}
	b.process(model.Process{PID: pid, Name: name})
	return b
}

func (b *builder) process(p model.Process) { b.Processes = append(b.Processes, p) }

// stack takes frames such as "flush journal.c:88", and puts libc's around them.
func (b *builder) stack(frames ...string) int {
	key := strings.Join(frames, "\n")
	if i, known := b.stacks[key]; known {
		return i
	}
	libc := func(function string, offset model.Address) model.Frame {
		return model.Frame{Function: function, Module: "/lib/libc.so.6", Offset: offset, Runtime: true}
	}
	stack := model.Stack{libc("", 0x8612b), libc("pthread_mutex_lock", 0x8c482)}
	for _, frame := range frames {
		function, place, _ := strings.Cut(frame, " ")
		file, digits, _ := strings.Cut(place, ":")
		line, _ := strconv.Atoi(digits)
		stack = append(stack, model.Frame{Function: function, File: "/src/" + file, Line: line, Module: "/bin/app", Offset: 0x1200})
	}
	b.stacks[key] = len(b.Stacks)
	b.Stacks = append(b.Stacks, append(stack, libc("", 0x891f5)))
	return b.stacks[key]
}

func (b *builder) resource(kind model.Kind, name string, holders ...int) *model.Resource {
	r := model.Resource{ID: name, Kind: kind, Name: name, Address: model.Address(0x4040a0 + 0x40*len(b.Resources))}
	r.Key = model.Key{Kind: kind, Address: r.Address}
	for _, tid := range holders {
		source := fmt.Sprintf("owner field at %s = %d", r.Address+8, tid)
		r.Holders = append(r.Holders, model.Holder{TID: tid, Evidence: model.Recorded, Source: source})
	}
	b.Resources = append(b.Resources, r)
	return &b.Resources[len(b.Resources)-1]
}

func (b *builder) thread(tid int, name, doing string, frames ...string) *model.Actor {
	b.Threads = append(b.Threads, model.Actor{
		PID: b.Processes[len(b.Processes)-1].PID, TID: tid, Name: name, State: model.Sleeping,
		Doing: doing, Stack: b.stack(frames...), Switches: 5,
	})
	return &b.Threads[len(b.Threads)-1]
}

func (b *builder) waiter(tid int, name, resource string, frames ...string) *model.Actor {
	t := b.thread(tid, name, "", frames...)
	t.Wait = &model.Wait{Resource: resource}
	return t
}

// pool adds n waiters named after a format, and returns their TIDs.
func (b *builder) pool(n, firstTID int, format, resource string, frames ...string) []int {
	var tids []int
	for i := range n {
		tids = append(tids, b.waiter(firstTID+i, fmt.Sprintf(format, i), resource, frames...).TID)
	}
	return tids
}

func (b *builder) finding(kind model.Verdict, threads []int, blocked ...[]int) *model.Finding {
	b.Findings = append(b.Findings, model.Finding{
		Kind: kind, Certainty: model.Proven, Actors: IDs(threads...), Blocked: IDs(slices.Concat(blocked...)...),
		Cause: "Each thread holds a lock that the next one waits for: they take the same locks in different orders.",
		Cure:  "Take these locks in one order everywhere.",
	})
	return &b.Findings[len(b.Findings)-1]
}

// IDs returns the IDs of some threads.
func IDs(tids ...int) (ids []model.ID) {
	for _, tid := range tids {
		ids = append(ids, model.ID{TID: tid})
	}
	return ids
}

func note(sentence string) model.Note { return model.Note{Kind: model.Verbatim, Cause: sentence} }
