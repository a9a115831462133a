package model

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"lockspy/internal/list"
)

// Format is the version of the JSON form that this release writes.
const Format = 1

// saved is a report as JSON has it. It adds what is easy on scripts, and on readers
// of the first release: sentences beside typed notes, and TIDs beside IDs.
type saved struct {
	Format int `json:"format"`
	fields
	Findings  []savedFinding `json:"findings"`
	Sentences []string       `json:"notes,omitempty"`
}

// fields is a Report without its methods for JSON.
type fields Report

type savedFinding struct {
	Finding
	Threads        []int    `json:"threads"`
	Tasks          []string `json:"tasks,omitempty"`
	BlockedThreads []int    `json:"blocked"`
	BlockedTasks   []string `json:"blocked_tasks,omitempty"`
	Sentence       string   `json:"doubt,omitempty"`
}

func saveFinding(f Finding) savedFinding {
	s := savedFinding{Finding: f, Sentence: f.Doubt.String()}
	s.Threads, s.Tasks, s.Actors = splitIDs(f.Actors)
	s.BlockedThreads, s.BlockedTasks, s.Blocked = splitIDs(f.Blocked)
	return s
}

// splitIDs returns the TIDs and the tasks, and the IDs too if those lose their hosts or their order.
func splitIDs(ids []ID) (tids []int, tasks []string, whole []ID) {
	tids = []int{}
	for _, id := range ids {
		if id.Task != "" {
			tasks = append(tasks, id.Task)
		} else {
			tids = append(tids, id.TID)
		}
	}
	if slices.Equal(ids, joinIDs(tids, tasks, nil)) {
		ids = nil
	}
	return tids, tasks, ids
}

func joinIDs(tids []int, tasks []string, whole []ID) []ID {
	if len(whole) > 0 || len(tids)+len(tasks) == 0 {
		return whole
	}
	return slices.Concat(list.Map(tids, func(tid int) ID { return ID{TID: tid} }), list.Map(tasks, func(task string) ID { return ID{Task: task} }))
}

func (s *saved) report() *Report {
	r := (*Report)(&s.fields)
	for _, f := range s.Findings {
		f.Actors, f.Blocked = joinIDs(f.Threads, f.Tasks, f.Actors), joinIDs(f.BlockedThreads, f.BlockedTasks, f.Blocked)
		if f.Doubt.String() == "" && f.Sentence != "" {
			f.Doubt = verbatim(f.Sentence)
		}
		r.Findings = append(r.Findings, f.Finding)
	}
	// The first release saved only sentences, and a later one may have kinds that this one lacks.
	if len(r.Notes) == 0 || slices.ContainsFunc(r.Notes, func(n Note) bool { return n.String() == "" }) {
		r.Notes = list.Map(s.Sentences, verbatim)
	}
	return r
}

func verbatim(sentence string) Note { return Note{Kind: Verbatim, Cause: sentence} }

// migrate gives the resources that the first release saved their keys and places. It
// had the place only in names such as "mutex ledgerd+0x4040", and the build in frames.
func (r *Report) migrate() {
	type module struct {
		pid  int
		name string
	}
	if !slices.ContainsFunc(r.Resources, func(res Resource) bool { return res.Key.Kind == "" }) {
		return
	}
	builds, seen := map[module]string{}, map[[2]int]bool{}
	for _, t := range r.Threads {
		if key := [2]int{t.PID, t.Stack}; !seen[key] {
			seen[key] = true
			for _, frame := range r.Stacks[t.Stack] {
				builds[module{t.PID, path.Base(frame.Module)}] = frame.BuildID
			}
		}
	}
	for i := range r.Resources {
		res := &r.Resources[i]
		if res.Key.Kind != "" {
			continue
		}
		if res.Key = (Key{Kind: res.Kind, PID: res.PID, Address: res.Address}); res.Address == 0 {
			res.Key.Variant = res.Name
		}
		place, isPlace := strings.CutPrefix(res.Name, string(res.Kind)+" ")
		if plus := strings.LastIndex(place, "+0x"); isPlace && plus >= 0 {
			if offset, err := strconv.ParseUint(place[plus+1:], 0, 64); err == nil {
				res.Place = Place{builds[module{res.PID, place[:plus]}], Address(offset)}
			}
		}
	}
}
