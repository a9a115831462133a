package golang

import (
	"lockspy/model"
	"lockspy/mutexstate"
)

// waits is what the goroutines wait for.
type waits struct {
	objects map[objectKey]*object
	ordered []*object
	// anyone is the needs of a wait that nobody in particular is known to end.
	anyone []model.Need
	names  *names
}

type objectKey struct {
	kind model.Kind
	at   uint64
	// mode tells apart the two sides of a channel.
	mode model.Mode
}

func keyOf(r *mutexstate.Resource) objectKey {
	return objectKey{r.Kind, r.At(), model.Mode(r.Key.Variant)}
}

// object is a resource, with the goroutines that help to name it and to find its holders.
type object struct {
	mutexstate.Resource
	objectKey
	// waiter is one of its waiters, whose code may name it.
	waiter *goroutine
	// wait is shared by those who wait for it alone.
	wait *mutexstate.Wait
	// writer is the goroutine that has the next turn at an RWMutex, and waits for its readers.
	writer *goroutine
	// onlySignals is set for the receiving side of a channel that carries no values.
	onlySignals bool
}

func (r *reading) object(key objectKey, g *goroutine) (o *object, isNew bool) {
	if o = r.objects[key]; o != nil {
		return o, false
	}
	o = &object{objectKey: key, waiter: g}
	o.Key = model.Key{Kind: key.kind, PID: r.PID, Address: model.Address(key.at), Variant: string(key.mode)}
	o.Kind, o.Address, o.Needs, o.Lax = key.kind, o.Key.Address, r.anyone, key.kind.IsLock()
	names := r.names
	o.Named = func() string { return names.of(o) }
	r.objects[key], r.ordered = o, append(r.ordered, o)
	names.objects = r.ordered
	return o, true
}

// only returns the wait for this object and nothing else.
func (o *object) only() *mutexstate.Wait {
	if o.wait == nil {
		o.wait = &mutexstate.Wait{Resource: &o.Resource, Mode: o.mode}
	}
	return o.wait
}

// justWoken is what a goroutine is doing if it has left its queue since its stack was read.
const justWoken = "has just been woken"

func (o *object) goType() (name string, size uint64) {
	switch o.kind {
	case model.Mutex:
		return "sync.Mutex", 8
	case model.RWLock:
		return "sync.RWMutex", 24
	case model.Once:
		return "sync.Once", 12
	case model.WaitGroup:
		return "sync.WaitGroup", 16
	case model.Condvar:
		return "sync.Cond", 56
	default:
		return "", 0
	}
}
