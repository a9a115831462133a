package tui

import (
	"testing"

	"lockspy/model"
)

func TestARaceShowsItsThreeStacks(t *testing.T) {
	at := func(function string) model.Stack { return model.Stack{{Function: function, File: "link.c", Line: 7}} }
	conflict := &model.Conflict{Region: model.InHeap, Size: 104, Offset: 96, AllocatedAt: new(2), Accesses: [2]model.Access{
		{TID: 11, Action: "writes", Locks: []string{"send_lock"}}, {TID: 12, Action: "reads", Stack: 1},
	}}
	r := &model.Report{Verdict: model.Race, Findings: []model.Finding{
		{Kind: model.Race, Certainty: model.Proven, Actors: []model.ID{{TID: 11}, {TID: 12}}, Conflict: conflict, Cure: "Take send_lock."},
	}}
	r.Processes = []model.Process{{PID: 10, Name: "link"}}
	r.Threads = []model.Actor{{PID: 10, TID: 11, Name: "sender"}, {PID: 10, TID: 12, Name: "receiver", Stack: 1}}
	r.Stacks = []model.Stack{at("on_send"), at("on_receive"), at("connect_to")}
	show(t, 120, 30, sample(r)).expect("", "DATA RACE", "byte 96 of a heap block of 104", "sender (11) writes it, holding send_lock", "on_send",
		"then receiver (12) reads it, holding no lock", "on_receive", "connect_to", "Take send_lock.")
}
