package cpython

import (
	"golang.org/x/sys/unix"

	"lockspy/mutexstate"
)

// findScriptHandler reports whether a Python script has set its own handler for SIGINT. The
// kernel sees the interpreter's either way, so this reads the interpreter's table of handlers.
func (t *interpreter) findScriptHandler() bool {
	const mostData = 16 << 20
	builtin, _, _ := t.binary.Lookup("PyCFunction_Type")
	runtime, _, _ := t.binary.Lookup(pythonRuntime)
	// The table has no exported name. It lies in the data or the bss, which may be a mapping of its own.
	for m, n := t.Mappings.At(runtime), 0; m != nil && m.Writable && n < 2; m, n = t.Mappings.At(m.End), n+1 {
		for data := t.Read(m.Start, int(min(m.End-m.Start, mostData))); len(data) >= handlerTableSize; data = data[8:] {
			if isHandlerTable(data) {
				return !t.isDefaultHandler(data.U64(handlerSize*int(unix.SIGINT)+8), builtin)
			}
		}
	}
	return false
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

// isDefaultHandler recognises signal.default_int_handler: a built-in function has its type, and
// then its definition, which starts with its name. A free-threaded build has a longer header.
func (t *interpreter) isDefaultHandler(object, builtinType uint64) bool {
	const name = "default_int_handler\x00"
	for _, typeAt := range []uint64{object + 8, object + 24} {
		if t.Pointer(typeAt) == builtinType {
			return string(t.Read(t.Pointer(t.Pointer(typeAt+8)), len(name))) == name
		}
	}
	return false
}
