// One cycle through C and Go: a callback wants a sync.Mutex under a pthread mutex, which that one's holder wants.
// With the argument "alone", nothing but a goroutine that waits for ever, which Go does not notice in a cgo program.
package main

// int use_engine(void);
// int notify_under_lock(void);
import "C"

import (
	"fmt"
	"os"
	"sync"
	"syscall"
	"time"
)

var (
	state   sync.Mutex
	holding sync.WaitGroup
)

//export onEvent
func onEvent() {
	holding.Done()
	holding.Wait()
	state.Lock()
	defer state.Unlock()
}

func update() {
	state.Lock()
	defer state.Unlock()
	holding.Done()
	holding.Wait()
	C.use_engine()
}

func main() {
	const prSetPtracer = 0x59616d61
	syscall.Syscall(syscall.SYS_PRCTL, prSetPtracer, ^uintptr(0), 0)
	if len(os.Args) > 1 {
		fmt.Println("ready")
		<-make(chan int)
	}
	holding.Add(2)
	go update()
	go func() { C.notify_under_lock() }()
	fmt.Println("ready")
	for range time.Tick(time.Second) {
	}
}
