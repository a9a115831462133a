package heap

import (
	"fmt"

	"lockspy/snapshot"
)

// Layout is where one build of CPython keeps things. The offsets are those of 64-bit builds, from the headers
// in Include/internal, and from Modules/_asynciomodule.c. Those in an object count from the end of its header.
type Layout struct {
	// Minor is the 12 of 3.12.
	Minor int

	freeThreaded bool
	header       uint64 // the size of PyObject
	runtime      uint64 // the address of _PyRuntime
	interpreter  interpreterLayout
	thread       threadLayout
	frame        frameLayout
	code         codeLayout
	task         taskLayout
	opcodes      opcodes
}

type interpreterLayout struct{ first, next, id, threads, modules, sys, gil uint64 }

type threadLayout struct{ ident, frame, joinLock, tasks uint64 }

type frameLayout struct{ caller, code, globals, position, top, kind, blocks, locals, inGenerator uint64 }

type codeLayout struct{ names, locals, file, name, qualifiedName, firstLine, stackSize, lines, bytecode uint64 }

type taskLayout struct{ state, awaited uint64 }

// Symbols is the file that holds the interpreter.
type Symbols interface {
	Lookup(name string) (addr, size uint64, ok bool)
}

// RuntimeSymbol names the root of all the interpreter's state.
const RuntimeSymbol = "_PyRuntime"

// FindLayout returns the layout of an interpreter, or nil if it is not known. The version is for people, and may be "".
func FindLayout(memory snapshot.Memory, symbols Symbols) (l *Layout, version string) {
	address := func(name string) uint64 {
		addr, _, _ := symbols.Lookup(name)
		return addr
	}
	l = &Layout{header: 16, runtime: address(RuntimeSymbol)}
	h := New(memory, l)
	const releaseCandidate = 0xc // layouts change until then
	switch number := h.u32(address("Py_Version")); {
	case number != 0:
		l.Minor, version = int(number>>16&0xff), fmt.Sprintf("%d.%d.%d", number>>24, number>>16&0xff, number>>8&0xff)
		if number>>24 != 3 || l.Minor < 11 || l.Minor > 14 || number>>4&0xf < releaseCandidate {
			return nil, version
		}
	case address("Py_Version") != 0:
		return nil, ""
	case address("Py_NewRef") != 0:
		l.Minor, version = 10, "3.10"
	case address("PyFrame_GetBack") != 0:
		l.Minor, version = 9, "3.9"
	default:
		return nil, ""
	}
	if l.setOffsets(); l.Minor >= 13 && !l.readDebugOffsets(h) {
		return nil, version
	}
	// A build with Py_TRACE_REFS has a longer header, and a core may lack the interpreter's data.
	// The type of all types is its own type. A program that embeds Python may have a copy of it, which is then the one in use.
	if root := h.word(address("PyType_Type") + l.header - 8); root == 0 || h.word(root+l.header-8) != root {
		return nil, version
	}
	return l, version
}

func (l *Layout) setOffsets() {
	l.opcodes = opcodesOf(l.Minor)
	switch l.Minor {
	case 9, 10:
		l.interpreter = interpreterLayout{first: 32, id: 24, threads: 8, modules: 856, sys: 872}
		l.thread = threadLayout{ident: 176, frame: 24, joinLock: 208}
		l.code = codeLayout{names: 48, locals: 56, file: 88, name: 96, qualifiedName: 96, firstLine: 24, stackSize: 16, lines: 104, bytecode: 32}
		l.frame = frameLayout{caller: 24, code: 32, globals: 48, position: 104, top: 72, blocks: 112, locals: 360}
		l.task = taskLayout{state: 64, awaited: 128}
		if l.Minor == 10 {
			l.frame = frameLayout{caller: 24, code: 32, globals: 48, position: 96, top: 80, blocks: 104, locals: 352}
			l.task = taskLayout{state: 72, awaited: 136}
		}
	case 11:
		l.interpreter = interpreterLayout{first: 40, id: 48, threads: 16, modules: 888, sys: 904}
		l.thread = threadLayout{ident: 152, frame: 56, joinLock: 192}
		l.code = codeLayout{names: 16, locals: 80, file: 96, name: 104, qualifiedName: 112, firstLine: 56, stackSize: 52, lines: 120, bytecode: 168}
		l.frame = frameLayout{caller: 48, code: 32, globals: 8, position: 56, top: 64, kind: 68, locals: 72, inGenerator: 64}
		l.task = taskLayout{state: 72, awaited: 112}
	default:
		l.interpreter = interpreterLayout{first: 40, id: 8, threads: 72, modules: 944, sys: 352, gil: 384}
		l.thread = threadLayout{ident: 136, frame: 56, joinLock: 176}
		l.code = codeLayout{names: 16, locals: 80, file: 96, name: 104, qualifiedName: 112, firstLine: 52, stackSize: 48, lines: 120, bytecode: 176}
		l.frame = frameLayout{caller: 8, globals: 24, position: 56, top: 64, kind: 70, locals: 72, inGenerator: 56}
		l.task = taskLayout{state: 72, awaited: 112}
	}
}

// readDebugOffsets takes what it can from _Py_DebugOffsets, which starts _PyRuntime from 3.13 on,
// because a patch release may move those fields. The table's own layout is fixed for each minor version.
func (l *Layout) readDebugOffsets(h *Heap) bool {
	if string(h.bytes(l.runtime, 8)) != "xdebugpy" {
		return false
	}
	next := l.runtime + 16
	// take reads the fields of the table that follow, and skips those that have no place.
	take := func(places ...*uint64) {
		for _, place := range places {
			if place != nil {
				*place = h.word(next)
			}
			next += 8
		}
	}
	since14 := func(places ...*uint64) {
		if l.Minor >= 14 {
			take(places...)
		}
	}
	var freeThreaded, threadSize uint64
	in, frame := &l.interpreter, &l.frame
	take(&freeThreaded, nil, nil, &in.first, nil, &in.id, &in.next, &in.threads)
	since14(nil)
	take(nil, &in.modules, &in.sys, nil, &in.gil, nil, nil, nil, nil)
	since14(nil, nil)
	take(&threadSize, nil, nil, nil, &l.thread.frame, &l.thread.ident, nil, nil, nil)
	take(nil, &frame.caller, &frame.code, &frame.position, &frame.locals, &frame.kind)
	since14(&frame.top, nil)
	take(nil, nil, nil, nil, nil, nil, nil, nil, nil, &l.code.bytecode)

	if l.freeThreaded = freeThreaded != 0; l.freeThreaded {
		l.header = 32
	}
	l.code.bytecode -= l.header
	l.thread.joinLock, l.task = 0, taskLayout{state: 80, awaited: 96}
	if l.Minor >= 14 {
		l.thread.tasks, l.task = threadSize+48, taskLayout{state: 88, awaited: 104}
	}
	return true
}
