//go:build !ways

package main

import "net/http"

// addWay has only code that receives for new outboxes.
func addWay(string, *outbox) {
	bury(work)
	http.HandleFunc("/open", func(http.ResponseWriter, *http.Request) { go (&outbox{queue: make(chan int)}).consume() })
}

//go:noinline
func (o *outbox) consume() { <-o.queue }
