// Package forge makes up x86-64 processes, so that a decoder can be tested alone: on chosen
// registers, bytes and names of frames, with no program running.
package forge

import (
	"encoding/binary"
	"slices"
	"strings"
	"testing"

	"lockspy/mutexstate"
	"lockspy/objfile"
	"lockspy/snapshot"
)

// The files of a process. A test may name others.
const (
	Program = "/app"
	Glibc   = "/libc.so.6"
	Musl    = "/ld-musl-x86_64.so.1"
)

const (
	// PID is that of every forged process.
	PID = 100
	// Heap is the start of 64 KB of zeros, and Unmapped is an address that cannot be read.
	Heap, Unmapped = 0x10000, 0x8000
	// ReturnAt is how far into its function each frame stands.
	ReturnAt = 16

	regionSize, symbolSize = 0x10000, 0x800
)

// Process is a process under construction. Build it wholly before calling Target, Pass or Decode.
type Process struct {
	*snapshot.Process
	// Kernel is what decoders are given. It may be nil.
	Kernel snapshot.Kernel

	t       testing.TB
	libc    string
	bytes   map[uint64]byte
	objects map[string]*object
}

// New returns a process without threads that has loaded a C library.
func New(t testing.TB, libc string) *Process {
	p := &Process{t: t, libc: libc, bytes: map[uint64]byte{}, objects: map[string]*object{}}
	p.Process = &snapshot.Process{PID: PID, Executable: Program, Arch: snapshot.AMD64, Memory: memory{p}, Files: files{p}}
	p.mapRegion("")
	p.object(Program)
	p.object(libc)
	return p
}

func (p *Process) mapRegion(path string) uint64 {
	start := Heap + 2*regionSize*uint64(len(p.Mappings))
	p.Mappings = append(p.Mappings, snapshot.Mapping{Start: start, End: start + regionSize, Path: path, Readable: true, Writable: true, Executable: path != ""})
	return start
}

// Put writes a value of fixed size, or a slice of them, to memory.
func (p *Process) Put(addr uint64, value any) {
	encoded, err := binary.Append(nil, binary.LittleEndian, value)
	if err != nil {
		p.t.Fatal(err)
	}
	for i, b := range encoded {
		p.bytes[addr+uint64(i)] = b
	}
}

// Symbol returns the address of a function or variable of 2 KB, which it adds if it is new.
// The name is "file:symbol", or a bare symbol of the C library.
func (p *Process) Symbol(name string) uint64 {
	file, symbol, hasFile := strings.Cut(name, ":")
	if !hasFile {
		file, symbol = p.libc, name
	}
	o := p.object(file)
	if !slices.Contains(o.symbols, symbol) {
		o.symbols = append(o.symbols, symbol)
	}
	return o.start + symbolOffset(slices.Index(o.symbols, symbol))
}

// AddThread adds a thread that is in a system call, or running if that is nil. The frames are
// named as for Symbol, innermost first. Threads must be added in the order of their TIDs.
func (p *Process) AddThread(tid int, call *snapshot.Call, frames ...string) *snapshot.Thread {
	t := &snapshot.Thread{TID: tid, InnerTID: tid, Call: call}
	if call != nil {
		t.State = snapshot.Sleeping
	}
	sp := p.mapRegion("") + regionSize/2
	t.Regs.Set(p.Arch.SP, sp)
	for i, name := range frames {
		if pc := p.Symbol(name) + ReturnAt; i == 0 {
			t.Regs.PC = pc
		} else {
			p.Put(sp+8*uint64(i-1), pc)
		}
	}
	p.Threads = append(p.Threads, t)
	return t
}

// Call returns a system call.
func Call(name string, args ...uint64) *snapshot.Call {
	call := &snapshot.Call{Name: name}
	copy(call.Args[:], args)
	return call
}

// Futex returns a futex call without a timeout.
func Futex(addr uint64, op, val uint32) *snapshot.Call {
	return Call("futex", addr, uint64(op), uint64(val))
}

// Target returns the process as decoders see it.
func (p *Process) Target() *mutexstate.Target {
	return mutexstate.NewTarget(p.Process, objfile.NewStore(objfile.Options{}))
}

// Pass starts a thorough reading of the process.
func (p *Process) Pass(decoders mutexstate.Decoders) *mutexstate.Pass {
	return mutexstate.NewPass(p.Target(), p.Kernel, mutexstate.Thorough, decoders)
}

// Decode asks one decoder, and no other, about a thread.
func (p *Process) Decode(decode mutexstate.Decoder, t *snapshot.Thread) *mutexstate.Wait {
	return decode(p.Pass(mutexstate.Decoders{}).Waiter(t))
}

type memory struct{ *Process }

func (m memory) Read(p []byte, addr uint64) int {
	for i := range p {
		if m.Mappings.At(addr+uint64(i)) == nil {
			return i
		}
		p[i] = m.bytes[addr+uint64(i)]
	}
	return len(p)
}
