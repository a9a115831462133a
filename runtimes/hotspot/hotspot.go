// Package hotspot knows the HotSpot JVM: which monitor each Java thread is entering, and who owns it.
package hotspot

import (
	"sync"

	"lockspy/model"
	"lockspy/mutexstate"
	"lockspy/runtimes"
)

type jvm struct {
	runtimes.Base
	layout func() *layout // nil if libjvm's tables make no sense
}

// Find returns the JVM, if the process has one.
func Find(t *mutexstate.Target) runtimes.Runtime {
	libjvm := t.ModuleNamed("libjvm.so")
	if libjvm == nil {
		return nil
	}
	return &jvm{layout: sync.OnceValue(func() *layout { return readLayout(t, libjvm) })}
}

// Decoder recognises a thread that is entering a synchronized block. HotSpot's own
// structures say so; to the kernel it is a condition wait, often timed and retried for ever.
func (j *jvm) Decoder(p *mutexstate.Pass, native mutexstate.Decoder) mutexstate.Decoder {
	pending := sync.OnceValue(func() map[int]*mutexstate.Resource { return pendingMonitors(p, j.layout()) })
	return func(w *mutexstate.Waiter) *mutexstate.Wait {
		if monitor := pending()[w.Thread.InnerTID]; monitor != nil {
			return &mutexstate.Wait{Resource: monitor}
		}
		return native(w)
	}
}

func (j *jvm) Notes([]*mutexstate.Wait) []model.Note { return []model.Note{{Kind: model.UnseenJava}} }
