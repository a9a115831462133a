package steer

import (
	"testing"
	"time"

	"lockspy/run/explore"
)

// A waiter has released its mutex before it asks. Whoever is set free before it could take that, and signal in vain.
func TestAWaiterIsSetFreeBeforeItsSignaller(t *testing.T) {
	const mutex, condition = 8, 16
	lock := explore.Request{Op: explore.Lock, Sort: explore.Mutex, Object: mutex}
	for _, flags := range []explore.Flags{0, explore.Timed} {
		m := explore.NewMachine(100)
		sleeper, signaller := m.Add(1, 0, false), m.Add(1, 0, false)
		m.Ask(sleeper, lock, nil)
		m.Take(sleeper)
		m.Ask(signaller, lock, nil)
		m.Ask(sleeper, explore.Request{Op: explore.Wait, Sort: explore.Condition, Object: condition, Mutex: mutex, Flags: flags, Timeout: time.Hour}, nil)
		for {
			if rankOf(sleeper) >= min(rankOf(signaller), runnable) {
				t.Errorf("flags %d: before step %d the waiter has rank %d, and the signaller %d", flags, len(m.Steps), rankOf(sleeper), rankOf(signaller))
			}
			if !sleeper.IsReady() {
				break
			}
			m.Take(sleeper)
		}
		m.Take(signaller)
		m.Ask(signaller, explore.Request{Op: explore.Signal, Sort: explore.Condition, Object: condition}, nil)
		if m.Take(signaller); rankOf(sleeper) != runnable {
			t.Errorf("flags %d: a waiter that has been woken has rank %d", flags, rankOf(sleeper))
		}
	}
}
