package spawn

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"os"
	"unsafe"

	"lockspy/internal/filemap"
)

// executable is the symbol table of this very program, which is empty if it is stripped.
// It is searched in place, because to parse it would take longer than the rest of a start.
type executable struct {
	file           *filemap.Map
	symbols, names []byte
}

// landmark is at a known address, from which the others are reckoned wherever the program was loaded.
var landmark byte

const landmarkName = "lockspy/internal/spawn.landmark"

func openSelf() *executable {
	self := new(executable)
	file, err := os.Open("/proc/self/exe")
	if err != nil {
		return self
	}
	defer file.Close()
	program, err := elf.NewFile(file)
	if err != nil {
		return self
	}
	symbols, names := program.Section(".symtab"), program.Section(".strtab")
	if symbols == nil || names == nil {
		return self
	}
	if self.file, err = filemap.Open(file, int64(max(symbols.Offset+symbols.Size, names.Offset+names.Size))); err == nil {
		self.symbols = self.file.Fetch(self.file.Data[symbols.Offset:][:symbols.Size])
		self.names = self.file.Fetch(self.file.Data[names.Offset:][:names.Size])
	}
	return self
}

func (e *executable) close() {
	if e.file != nil {
		e.file.Close()
	}
}

// lookup returns a size of 0 if there is no such variable. The linker writes variables last.
func (e *executable) lookup(name string) (address, size uint64) {
	le, wanted := binary.LittleEndian, []byte(name+"\x00")
	for end := len(e.symbols); end >= elf.Sym64Size; end -= elf.Sym64Size {
		symbol := e.symbols[end-elf.Sym64Size : end]
		if elf.ST_TYPE(symbol[4]) == elf.STT_OBJECT && bytes.HasPrefix(e.names[le.Uint32(symbol):], wanted) {
			return le.Uint64(symbol[8:]), le.Uint64(symbol[16:])
		}
	}
	return 0, 0
}

// variable returns a variable of this program, or nil if none has that name and size.
func variable[T any](e *executable, name string) *T {
	address, size := e.lookup(name)
	origin, found := e.lookup(landmarkName)
	if found == 0 || uintptr(size) != unsafe.Sizeof(*new(T)) {
		return nil
	}
	return (*T)(unsafe.Add(unsafe.Pointer(&landmark), int64(address-origin)))
}
