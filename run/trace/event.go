// Package trace is what the recorder logs, and the file that keeps it.
// Events hold addresses, names and the headers of ELF files, never the program's data.
package trace

import (
	"bytes"
	"encoding/binary"
)

// Kind is a kind of event. The numbers are those of run/recorder/c/event.h, and of saved traces.
type Kind uint8

// The kinds of event. Those marked + carry the thread's holds: it keeps the first Kept
// of those that it last logged, and the payload has the claims that follow them.
const (
	Process Kind = iota + 1 // Thread numbers it too; Object is its PID, Value the process that it forked from
	Module                  // Object is its bias and Value its ID; the payload is its first page and its path
	Stack                   // the payload is the frames of the ID in Stack

	Create  // + Value is the new thread
	Start   // Object is its pthread_t and Value its TID; the payload is its process and its record's address
	Name    // the payload is the thread's name
	Exit    // +
	Joining // Object is a pthread_t
	Joined  // +

	Holding  // + more holds than one event takes
	Request  // + the last claim is what it asks for
	HandOver // it releases the claim, which other threads may know that it has
	TakeOver // it has taken a lock that was handed over: Object is its address, Value its serial and Kept the Mode
	Disown   // it releases the claim's lock without holding it
	Destroy  // the lock has died; Object and Value as for TakeOver

	Open     // Object is a new semaphore or barrier, and Value its count
	Close    // Object is destroyed
	Post     // Object is a semaphore
	Consumed // + a wait for it has ended
	Signal   // Object is a condition variable; the payload may be a claim of its mutex
	Woken    // +
	Arrive   // Object is a barrier
	Passed   // +
	Publish  // it wakes the futex or completes the once at Object, or writes to that stream at the offset in Value or later
	Observe  // it has waited for that, or has read the stream up to the offset in Value
)

// The kinds that come from an interpreter.
const (
	SourceStack     Kind = 64 + iota // as Stack, but the payload is SourceFrames
	InterpreterLock                  // Object is the mutex of the GIL
)

// The kinds that lockspy adds.
const (
	Gone    Kind = 128 + iota // the process that Thread numbers has ended
	Summary                   // the payload is what could be learnt only while the program ran
)

// Event is one thing that a thread did. An event that lets another thread go on is logged
// before it takes effect, and the end of a wait after, so causes come before their effects.
type Event struct {
	Kind   Kind
	Timed  bool   // the wait would have given up
	Thread uint32 // unique among all processes of the command
	// Epoch counts the thread's events that order it with others. Such an event ends its epoch.
	Epoch, Object, Value, Stack, Kept uint64
	// Payload is valid until the next event is read.
	Payload []byte
}

// HeaderSize is the size of an encoded event without its payload.
const HeaderSize = 48

var le = binary.LittleEndian

// LoggedSize returns the size of the event that the recorder began with this header.
func LoggedSize(header []byte) int { return HeaderSize + 8*int(le.Uint16(header)) }

// Decode reads an event of at least HeaderSize bytes.
func (e *Event) Decode(data []byte) {
	header := (*[HeaderSize]byte)(data)
	e.Kind, e.Timed, e.Thread = Kind(header[2]), header[3] != 0, le.Uint32(header[4:])
	e.Epoch, e.Object, e.Value = le.Uint64(header[8:]), le.Uint64(header[16:]), le.Uint64(header[24:])
	e.Stack, e.Kept, e.Payload = le.Uint64(header[32:]), le.Uint64(header[40:]), data[HeaderSize:]
}

func (e *Event) appendTo(data []byte) []byte {
	var timed byte
	if e.Timed {
		timed = 1
	}
	data = le.AppendUint32(append(data, 0, 0, byte(e.Kind), timed), e.Thread)
	for _, word := range [...]uint64{e.Epoch, e.Object, e.Value, e.Stack, e.Kept} {
		data = le.AppendUint64(data, word)
	}
	return append(data, e.Payload...)
}

// Word returns a word of the payload, or 0 if it is shorter.
func (e *Event) Word(i int) uint64 {
	if len(e.Payload) < 8*i+8 {
		return 0
	}
	return le.Uint64(e.Payload[8*i:])
}

// Text returns the string that starts at an offset of the payload.
func (e *Event) Text(offset int) string {
	text, _, _ := bytes.Cut(e.Payload[min(offset, len(e.Payload)):], []byte{0})
	return string(text)
}

// Claims counts the claims in the payload.
func (e *Event) Claims() int { return len(e.Payload) / ClaimSize }

// Claim returns one of them.
func (e *Event) Claim(i int) *Claim { return DecodeClaim(e.Payload[i*ClaimSize:]) }
