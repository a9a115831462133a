package judge

import (
	"net/netip"
	"testing"
	"time"

	"lockspy/model"
)

// floodingPair is two single-threaded processes with one PID, each blocked in a write to the other over one connection.
func floodingPair() *model.Observation {
	ends := model.Ends{Local: netip.MustParseAddrPort("192.0.2.1:40000"), Remote: netip.MustParseAddrPort("192.0.2.2:7000")}
	o := &model.Observation{Stacks: []model.Stack{{}}}
	for i, host := range []string{"a", "b"} {
		o.Processes = append(o.Processes, model.Process{Host: host, PID: 5})
		o.Threads = append(o.Threads, model.Actor{Host: host, PID: 5, TID: 5, State: model.Sleeping, Switches: 9, Wait: &model.Wait{Resource: host, Mode: model.Writing, Age: model.Age(time.Minute)}})
		o.Resources = append(o.Resources, model.Resource{
			ID: host, Kind: model.Socket, PID: 5, Needs: []model.Need{{Remote: true}},
			Key: model.Key{Host: host, Kind: model.Socket, PID: 5, Variant: string(model.Writing), Ends: ends},
		})
		o.Sockets = append(o.Sockets, model.SocketEnd{Host: host, Ends: ends, PIDs: []int{5}, Unsent: 70, Unread: 50, Traffic: &model.Traffic{Acked: uint64(51 - i), Received: 50, Full: true}})
		ends = ends.Reversed()
	}
	return o
}

func hideDNAT(o *model.Observation) {
	o.Sockets[0].Remote = netip.MustParseAddrPort("198.51.100.9:80")
	o.Resources[0].Key.Ends = o.Sockets[0].Ends
}

func TestWhatJoinsTwoEnds(t *testing.T) {
	twin := func(i int) func(*model.Observation) {
		return func(o *model.Observation) {
			o.Sockets = append(o.Sockets, o.Sockets[i])
			o.Sockets[2].Host = "c"
		}
	}
	for name, test := range map[string]struct {
		change func(*model.Observation)
		hung   bool
	}{
		"as it is":                    {func(*model.Observation) {}, true},
		"two could be the server":     {twin(1), false},
		"two could be the client":     {twin(0), false},
		"the reader has room":         {func(o *model.Observation) { o.Sockets[1].Traffic.Full = false }, false},
		"an acknowledgement is lost":  {func(o *model.Observation) { o.Sockets[1].Traffic.Received += 10 }, false},
		"a DNAT is out of sight":      {hideDNAT, true},
		"that, and the counts differ": {func(o *model.Observation) { hideDNAT(o); o.Sockets[0].Traffic.Acked-- }, false},
		"that, and two could be it":   {func(o *model.Observation) { hideDNAT(o); twin(1)(o) }, false},
		"each has its own loopback": {func(o *model.Observation) {
			ends := model.Ends{Local: netip.MustParseAddrPort("127.0.0.1:40000"), Remote: netip.MustParseAddrPort("127.0.0.1:7000")}
			o.Sockets[0].Ends, o.Resources[0].Key.Ends, o.Sockets[1].Ends, o.Resources[1].Key.Ends = ends, ends, ends.Reversed(), ends.Reversed()
		}, false},
		"both read, and data is on its way": {func(o *model.Observation) {
			for i := range o.Threads {
				o.Threads[i].Wait.Mode, o.Resources[i].Key.Variant, o.Sockets[i].Unread, o.Sockets[i].Unsent = model.Reading, string(model.Reading), 0, i
			}
		}, false},
	} {
		o := floodingPair()
		test.change(o)
		if r := Judge(o); (r.Verdict == model.Deadlock) != test.hung || test.hung && r.Findings[0].Doubt.Kind != model.SeparateLooks {
			t.Errorf("%s: %v", name, r.Findings)
		}
	}
}

func TestWhatASecondLookRefutes(t *testing.T) {
	if r := Confirm(floodingPair(), floodingPair()); len(r.Findings) != 1 || r.Findings[0].Doubt.Kind == model.SeparateLooks {
		t.Errorf("nothing has moved, but: %v", r.Findings)
	}
	for name, change := range map[string]func(before *model.Observation){
		"a thread ran":     func(o *model.Observation) { o.Threads[1].Switches-- },
		"bytes moved":      func(o *model.Observation) { o.Sockets[0].Traffic.Acked--; o.Sockets[1].Traffic.Received-- },
		"bytes were read":  func(o *model.Observation) { o.Sockets[1].Unread++ },
		"a thread is new":  func(o *model.Observation) { o.Threads = o.Threads[:1] },
		"a socket is new":  func(o *model.Observation) { o.Sockets = o.Sockets[:1] },
		"it did not wait":  func(o *model.Observation) { o.Threads[0].Wait = nil },
		"nothing was seen": func(o *model.Observation) { *o = model.Observation{} },
	} {
		for _, limit := range []time.Duration{0, time.Second} {
			before, after := floodingPair(), floodingPair()
			change(before)
			after.StalledAfter = model.Age(limit)
			if r := Confirm(before, after); len(r.Findings) > 0 {
				t.Errorf("%s: %v", name, r.Findings)
			}
		}
	}
}

func TestTheRestartThatFreesTheMost(t *testing.T) {
	o := floodingPair()
	o.Resources = append(o.Resources, model.Resource{
		ID: "lock", Kind: model.Mutex, PID: 5, Key: model.Key{Host: "a", Kind: model.Mutex, PID: 5}, Needs: []model.Need{{Holders: []model.Holder{{Host: "a", PID: 5, TID: 5}}}},
	})
	for tid := 6; tid < 9; tid++ {
		o.Threads = append(o.Threads, model.Actor{Host: "a", PID: 5, TID: tid, State: model.Sleeping, Wait: &model.Wait{Resource: "lock"}})
	}
	if r := Judge(o); len(r.Findings) != 1 || *r.Findings[0].Restart != (model.Restart{Host: "b", PID: 5, Frees: 4}) {
		t.Errorf("got %+v", r.Findings)
	}
}
