package reporttest

import (
	"fmt"

	"lockspy/model"
)

func (b *builder) goroutine(number int, resource string, frames ...string) model.ID {
	pid := b.Processes[len(b.Processes)-1].PID
	b.Tasks = append(b.Tasks, model.Actor{
		PID: pid, Task: fmt.Sprintf("%d/g%d", pid, number), Name: fmt.Sprint("goroutine ", number),
		Stack: b.stack(frames...), Wait: &model.Wait{Resource: resource},
	})
	return b.Tasks[len(b.Tasks)-1].ID()
}

// Goroutines is two goroutines in a cycle, with n more: half behind them, and half idle on a channel each.
func Goroutines(n int) *model.Report {
	b := build(model.Deadlock, "shop", 4121)
	b.thread(4121, "shop", "is in epoll_wait", "main.main main.go:12")
	f := b.finding(model.Deadlock, nil)
	f.Actors = []model.ID{b.goroutine(17, "main.stock.mu", "main.checkout cart.go:40"), b.goroutine(18, "main.carts.mu", "main.restock stock.go:25")}
	b.resource(model.Mutex, "main.carts.mu").Holders = []model.Holder{model.HolderOf(f.Actors[0])}
	b.resource(model.Mutex, "main.stock.mu").Holders = []model.Holder{model.HolderOf(f.Actors[1])}
	for i := range n / 2 {
		f.Blocked = append(f.Blocked, b.goroutine(100+2*i, "main.carts.mu", "main.addItem cart.go:18", "main.serve http.go:61"))
		b.goroutine(101+2*i, b.resource(model.Condvar, fmt.Sprintf("chan %#x", 0xc000100000+96*i)).ID, "main.push feed.go:33")
	}
	return b.Report
}

// Hosts is a cycle through two hosts, on which PIDs, TIDs, names and addresses are all alike.
func Hosts() *model.Report {
	b := build(model.Deadlock, "api", 7)
	b.Processes = nil
	f := b.finding(model.Deadlock, nil)
	hosts := []string{"east", "west"}
	for i, host := range hosts {
		b.process(model.Process{Host: host, PID: 7, Name: "api"})
		first := len(b.Threads)
		add := func(kind model.Kind, name, holderHost string) string {
			r := b.resource(kind, name)
			r.ID, r.Key = host+name, model.Key{Host: host, Kind: kind, PID: 7}
			r.Holders = []model.Holder{{Host: holderHost, PID: 7, TID: 8}}
			return r.ID
		}
		b.waiter(8, "caller", add(model.Pipe, "reply from "+hosts[1-i], hosts[1-i]), "call_peer rpc.c:30").Wait.Mode = model.Reading
		b.pool(3, 20, "handler-%d", add(model.Mutex, "state_lock", host), "handle rpc.c:55")
		for j := first; j < len(b.Threads); j++ {
			b.Threads[j].Host = host
			if id := b.Threads[j].ID(); j == first {
				f.Actors = append(f.Actors, id)
			} else {
				f.Blocked = append(f.Blocked, id)
			}
		}
	}
	return b.Report
}
