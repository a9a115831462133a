//go:build ways

package main

import "reflect"

//go:noinline
func addWay(scene string, o *outbox) {
	switch scene {
	case "select":
		go selectLater(casesFor(o.queue))
	case "other select":
		go selectLater(casesFor(make(chan int)))
	case "receive":
		go receiveLater(o)
	case "call":
		go callLater(map[int]*outbox{1: o})
	case "other call":
		go invokeLater(reflect.ValueOf(work))
	case "far closure":
		bury(func() { <-o.queue })
	case "far method":
		bury(o)
	}
}

func (o *outbox) Drain() { <-o.queue }

//go:noinline
func casesFor(channel any) []reflect.SelectCase {
	return []reflect.SelectCase{{Dir: reflect.SelectRecv, Chan: reflect.ValueOf(channel)}}
}

//go:noinline
func selectLater(cases []reflect.SelectCase) {
	work()
	reflect.Select(cases)
}

//go:noinline
func receiveLater(o *outbox) {
	work()
	reflect.ValueOf(o.queue).Recv()
}

//go:noinline
func callLater(outboxes map[int]*outbox) {
	work()
	reflect.ValueOf(outboxes[1]).MethodByName("Drain").Call(nil)
}

//go:noinline
func invokeLater(f reflect.Value) {
	work()
	f.Call(nil)
}
