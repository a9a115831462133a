// Scenes runs all the scenes of one group side by side, among the bystanders of a service.
// For each line of input it prints the runtime's own dump of its goroutines, quoted.
package main

import (
	"bufio"
	"bytes"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"strconv"
	"sync"
	"syscall"
	"time"
)

func main() {
	const prSetPtracer = 0x59616d61
	syscall.Syscall(syscall.SYS_PRCTL, prSetPtracer, ^uintptr(0), 0)
	addBystanders()
	switch os.Args[1] {
	case "hangs":
		startHangs()
	case "healthy":
		startLookAlikes()
	case "stalls":
		startStalls()
	case "busy":
		startTraffic()
	case "crowd":
		count, _ := strconv.Atoi(os.Args[2])
		startCrowd(count)
	}
	for os.Args[1] != "busy" && os.Args[1] != "crowd" && !settled() {
		time.Sleep(time.Millisecond)
	}
	fmt.Println("ready")
	for input := bufio.NewScanner(os.Stdin); input.Scan(); {
		fmt.Printf("%q\n", dump())
	}
	select {}
}

func addBystanders() {
	terminated := make(chan os.Signal, 1)
	signal.Notify(terminated, syscall.SIGTERM)
	go func() {
		<-terminated
		os.Exit(0)
	}()
	go func() {
		for range time.Tick(50 * time.Millisecond) {
		}
	}()
	requests, client, _ := os.Pipe()
	go func() {
		requests.Read(make([]byte, 1))
		client.Close()
	}()
	time.AfterFunc(time.Hour, func() {})
}

func dump() []byte {
	buffer := make([]byte, 1<<20)
	return buffer[:runtime.Stack(buffer, true)]
}

// settled reports whether every other goroutine is parked, and none in pause.
func settled() bool {
	all := dump()
	return !bytes.Contains(all, []byte("[runnable")) && !bytes.Contains(all, []byte("main.pause("))
}

// pause lets the other goroutines of a scene get to where they wait.
//
//go:noinline
func pause() { time.Sleep(time.Millisecond) }

// work takes longer than any test.
func work() { time.Sleep(time.Hour) }

// A gate lets goroutines on once all have come.
type gate struct{ missing sync.WaitGroup }

func newGate(count int) *gate {
	g := new(gate)
	g.missing.Add(count)
	return g
}

func (g *gate) pass() {
	g.missing.Done()
	g.missing.Wait()
}

// awaitWriter returns once a writer has queued for a lock.
func awaitWriter(lock *sync.RWMutex) {
	for lock.TryRLock() {
		lock.RUnlock()
		pause()
	}
}
