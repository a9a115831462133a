package symbolize

import (
	"testing"

	"lockspy/model"
	"lockspy/objfile"
)

func TestRuntimeFrames(t *testing.T) {
	const header = "/usr/include/c++/12/bits/std_mutex.h"
	for _, stack := range []model.Stack{
		{
			{Function: "poll", Module: "/lib/libc-2.17.so", Runtime: true},
			{Function: "lock", File: header, Line: 1, Inlined: true, Runtime: true},
			{Function: "shop::sell", File: header, Line: 1}, // as split DWARF has it
			{Function: "read", Module: "/lib/libcrypto.so.3"},
			{Function: "_start", Runtime: true},
		},
		{ // a static binary
			{Function: "__lll_lock_wait", Runtime: true},
			{Function: "start", File: "/src/main.c", Line: 9},
			{Function: "start_thread", Runtime: true},
		},
		{
			{Function: "<std::sync::once::Once>::call", Runtime: true},
			{Function: "bank::main"},
			{Function: "std::rt::lang_start_internal", Runtime: true},
			{Function: "main", Runtime: true},
		},
	} {
		marked := append(model.Stack(nil), stack...)
		markRuntime(marked)
		for i := range stack {
			if marked[i].Runtime != stack[i].Runtime {
				t.Errorf("%+v: got %v", stack[i], marked[i].Runtime)
			}
		}
	}
}

func TestLaterOnABadReport(t *testing.T) {
	r := &model.Report{Observation: model.Observation{
		Threads:   []model.Actor{{Stack: 7}},
		Resources: []model.Resource{{Kind: model.Mutex, Name: "mutex +0x"}},
		Stacks:    []model.Stack{{{BuildID: "../../x", Offset: 1}}},
	}}
	store := objfile.NewStore(objfile.Options{})
	absent := Later(r, func(id string) *objfile.Detached { return store.Detached(id) })
	if len(absent) != 1 || len(r.Stacks[0]) != 1 || r.Resources[0].Name != "mutex +0x" {
		t.Errorf("absent %v, report %+v", absent, r)
	}
}
