// Package parallel spreads a loop over the processors.
package parallel

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

// MaxWorkers keeps a look from taking over a large machine that is serving users.
const MaxWorkers = 8

const spareWorkers = 2

// For calls do with each number below n. A worker takes batch numbers at a time,
// so a loop of one batch starts no goroutine. A panic in any worker reaches the caller.
func For(n, batch int, do func(i int)) { run(min(runtime.GOMAXPROCS(0), MaxWorkers), n, batch, do) }

// ForWaiting is For where the calls often wait for one another. It has spare workers that keep the processors busy meanwhile.
func ForWaiting(n, batch int, do func(i int)) {
	run(min(runtime.GOMAXPROCS(0), MaxWorkers)+spareWorkers, n, batch, do)
}

func run(workers, n, batch int, do func(i int)) {
	var next atomic.Int64
	var failure atomic.Pointer[any]
	work := func() {
		defer func() {
			if cause := recover(); cause != nil {
				failure.Store(&cause)
			}
		}()
		for yielded := time.Now(); ; {
			// The runtime takes the processor from a goroutine that has had it for 10 ms,
			// and then watches the others closely for a while. To yield before is cheaper.
			if time.Since(yielded) > 4*time.Millisecond {
				runtime.Gosched()
				yielded = time.Now()
			}
			from := int(next.Add(int64(batch))) - batch
			if from >= n {
				return
			}
			for i := from; i < min(from+batch, n); i++ {
				do(i)
			}
		}
	}
	var helpers sync.WaitGroup
	for range min(workers, (n+batch-1)/batch) - 1 {
		helpers.Go(work)
	}
	work()
	helpers.Wait()
	if cause := failure.Load(); cause != nil {
		panic(*cause)
	}
}
