package recorder

import (
	"bytes"
	"debug/elf"
	"errors"
	"sync/atomic"
	"unsafe"
)

// desk is struct desk of c/races/code.h. It lies where an exploration has its board.
type desk struct {
	sampling uint32
	answered atomic.Uint32
	folder   [1016]byte
	answers  [4096]struct {
		module atomic.Uint64
		name   [120]byte
	}
}

// ErrNoRaces is the error on a machine for which there is no race library.
var ErrNoRaces = errors.New("data races can be found only on x86-64; leave out --races")

// NewForRaces is New, with a library that also looks for data races. Each process then waits for
// an Answer to its Translate events, and finds the copies of its code in a folder.
func NewForRaces(folder string, sampling bool) (*Recorder, error) {
	if racesLibrary == nil {
		return nil, ErrNoRaces
	}
	r, err := newRecorder(racesLibrary)
	if err != nil {
		return nil, err
	}
	d := r.desk()
	copy(d.folder[:], folder+"/")
	if sampling {
		d.sampling = 1
	}
	return r, nil
}

func (r *Recorder) desk() *desk {
	const _ = unsafe.Sizeof(board{}) - unsafe.Sizeof(desk{}) // it fits
	return (*desk)(unsafe.Pointer(&r.log.board))
}

// Answer names the copy of a module, or with "" says that it has none. It is not safe for concurrent use.
func (r *Recorder) Answer(module uint64, name string) {
	d := r.desk()
	count := d.answered.Load()
	answer := &d.answers[count%uint32(len(d.answers))]
	answer.module.Store(0)
	clear(answer.name[copy(answer.name[:], name):])
	answer.module.Store(module)
	d.answered.Store(count + 1)
}

// Stubs returns the code of c/races/stubs.S with which every copy begins.
func Stubs() ([]byte, error) {
	if racesLibrary == nil {
		return nil, ErrNoRaces
	}
	file, err := elf.NewFile(bytes.NewReader(racesLibrary))
	if err != nil {
		return nil, err
	}
	return file.Section(".stubs").Data()
}
