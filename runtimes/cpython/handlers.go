package cpython

import (
	"golang.org/x/sys/unix"

	"lockspy/mutexstate"
	"lockspy/runtimes/cpython/heap"
)

// handlers are the signals for which the program has set a handler of its own, and the addresses of those functions.
type handlers struct {
	signals   []unix.Signal
	functions []uint64
}

// findHandlers reads the interpreter's table. The kernel sees a handler for SIGINT either way, and a core file records none.
func (py *python) findHandlers() (found handlers) {
	table := py.findHandlerTable()
	if table == nil {
		return found
	}
	builtin, _, _ := py.binary.Lookup("PyCFunction_Type")
	handler := func(signal unix.Signal) uint64 { return table.U64(handlerSize*int(signal) + 8) }
	// SIG_DFL and SIG_IGN are integers, and None stands for a handler that is not Python's.
	integer, _, _ := py.binary.Lookup("PyLong_Type")
	none, _, _ := py.binary.Lookup("_Py_NoneStruct")
	for signal := unix.Signal(1); signal < 64; signal++ {
		object := handler(signal)
		if object != handler(unix.SIGKILL) && object != none && py.body(object, integer) == 0 && !py.isDefaultHandler(py.body(object, builtin)) {
			found.signals, found.functions = append(found.signals, signal), append(found.functions, object)
		}
	}
	return found
}

// findHandlerTable searches for the table, which has no exported name. It lies in the data or the bss, which may be a mapping of its own.
func (py *python) findHandlerTable() mutexstate.Block {
	const mostData, chunk = 16 << 20, 64 << 10
	runtime, _, _ := py.binary.Lookup(heap.RuntimeSymbol)
	buffer := make(mutexstate.Block, chunk+handlerTableSize)
	for m, n := py.Mappings.At(runtime), 0; m != nil && m.Writable && n < 2; m, n = py.Mappings.At(m.End), n+1 {
		for at := m.Start; at < min(m.End, m.Start+mostData); at += chunk {
			for data := buffer[:py.Memory.Read(buffer, at)]; len(data) >= handlerTableSize; data = data[8:] {
				if isHandlerTable(data) {
					return data
				}
			}
		}
	}
	return nil
}

// Modules/signalmodule.c of CPython 3.8 to 3.14 has a flag and an object for each signal.
const handlerSize, handlerTableSize = 16, 65 * handlerSize

// isHandlerTable goes by signal 0, which has no object, and by SIGKILL and SIGSTOP, which have the same.
func isHandlerTable(b mutexstate.Block) bool {
	object := func(signal unix.Signal) uint64 { return b.U64(handlerSize*int(signal) + 8) }
	if object(0) != 0 || object(unix.SIGKILL) == 0 || object(unix.SIGKILL) != object(unix.SIGSTOP) {
		return false
	}
	for at := handlerSize; at < handlerTableSize; at += handlerSize {
		if b.U64(at) > 1 || b.U64(at+8) == 0 {
			return false
		}
	}
	return object(unix.SIGINT) != object(unix.SIGKILL)
}

// body returns the address that follows an object's header if it is of some type, and else 0. A free-threaded build has a longer header.
func (py *python) body(object, ofType uint64) uint64 {
	for _, typeAt := range []uint64{object + 8, object + 24} {
		if py.Pointer(typeAt) == ofType {
			return typeAt + 8
		}
	}
	return 0
}

// isDefaultHandler recognises signal.default_int_handler by the body of a built-in function: that starts with its definition, and that with its name.
func (py *python) isDefaultHandler(builtin uint64) bool {
	const name = "default_int_handler\x00"
	return builtin != 0 && string(py.Read(py.Pointer(py.Pointer(builtin)), len(name))) == name
}
