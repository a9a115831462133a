package fleet

import (
	"bytes"
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"

	"lockspy/judge"
	"lockspy/model"
)

func TestAConnectionSurvivesAShell(t *testing.T) {
	ends := model.Ends{Local: netip.MustParseAddrPort("[2001:db8::1]:40000"), Remote: netip.MustParseAddrPort("192.0.2.2:7000")}
	arguments := request{LookOptions: LookOptions{Timeout: time.Microsecond}, connections: []model.Ends{ends}}.arguments()
	if got, err := ParseConnection(arguments[len(arguments)-1]); got != ends {
		t.Errorf("got %v, %v", got, err)
	}
	if rest := strings.Trim(strings.Join(arguments, ""), "abcdefghijklmnopqrstuvwxyz0123456789-./:"); rest != "" {
		t.Errorf("a shell might act on %q", rest)
	}
}

// ringAnswers returns what each host of a stalled ring sends: a holder that calls the next, and 20 threads that wait for its lock.
func ringAnswers(t testing.TB, count int) (answers [][]byte) {
	const age = model.Age(time.Minute)
	call := func(from int) model.Ends {
		address := func(i int, port uint16) netip.AddrPort {
			return netip.AddrPortFrom(netip.AddrFrom4([4]byte{198, 18, byte(i % count >> 8), byte(i % count)}), port)
		}
		return model.Ends{Local: address(from, 40000), Remote: address(from+1, 7000)}
	}
	for i := range count {
		r := &model.Report{Verdict: model.Clear, Observation: model.Observation{
			Machine: model.Machine{ID: fmt.Sprint(i)}, Survey: &model.Survey{Read: 100}, Stacks: []model.Stack{{{Function: "serve"}}},
			Processes: []model.Process{{PID: 5, Name: "service"}},
			Threads: []model.Actor{
				{PID: 5, TID: 5, State: model.Sleeping, Asleep: age, Wait: &model.Wait{Resource: "call", Mode: model.Reading, Age: age}},
				{PID: 5, TID: 6, State: model.Running},
			},
			Resources: []model.Resource{
				{ID: "call", Kind: model.Socket, PID: 5, Key: model.Key{Kind: model.Socket, Variant: string(model.Reading), Ends: call(i)}, Needs: []model.Need{{Remote: true}}},
				{ID: "lock", Kind: model.Mutex, PID: 5, Key: model.Key{Kind: model.Mutex, PID: 5}, Needs: []model.Need{{Holders: []model.Holder{{PID: 5, TID: 5}}}}},
			},
			Sockets: []model.SocketEnd{
				{Ends: call(i), PIDs: []int{5}, Traffic: &model.Traffic{Acked: 2, SinceSent: age, SinceReceived: age}},
				{Ends: call(i + count - 1).Reversed(), PIDs: []int{5}, Traffic: &model.Traffic{Received: 1, SinceSent: age, SinceReceived: age}},
			},
		}}
		for tid := 10; tid < 30; tid++ {
			r.Threads = append(r.Threads, model.Actor{PID: 5, TID: tid, State: model.Sleeping, Asleep: age, Wait: &model.Wait{Resource: "lock", Age: age}})
		}
		answer := bytes.NewBufferString(greeting + "1\n")
		if err := r.WriteJSON(answer); err != nil {
			t.Fatal(err)
		}
		answers = append(answers, answer.Bytes())
	}
	return answers
}

// joinRing reads the answers, and does all that the last round does with them.
func joinRing(t testing.TB, answers [][]byte) {
	l := &look{Fleet: &Fleet{LookOptions: LookOptions{StalledAfter: time.Second}}, isSurvey: true, round: 1}
	for i, answer := range answers {
		r, err := readAnswer(answer, "", nil, "1")
		if err != nil {
			t.Fatal(err)
		}
		l.hosts = append(l.hosts, &host{name: fmt.Sprint("h", i)})
		l.receive(l.hosts[i], r)
	}
	o := l.join(l.hosts)
	next := l.leadsOf(judge.Judge(o))
	r := l.finish(judge.Confirm(o, o), next.open)
	if len(r.Findings) != 1 || len(r.Findings[0].Actors) != 2*len(answers) || !next.crosses || len(r.Notes) > 0 {
		t.Fatalf("%d findings, and the notes %v", len(r.Findings), r.Notes)
	}
}

func TestALongRingIsOneFinding(t *testing.T) { joinRing(t, ringAnswers(t, 300)) }

func BenchmarkJoinAThousandHosts(b *testing.B) {
	answers := ringAnswers(b, 1000)
	for b.Loop() {
		joinRing(b, answers)
	}
}
