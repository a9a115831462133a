package recorder

import (
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	lanes     = 32
	laneWords = 1 << 15
	laneBytes = 8 * laneWords
	logMagic  = "lockspy1"
	magicAt   = int64(unsafe.Offsetof(shared{}.magic))
)

// shared is struct log of c/log.c, which explains it. The program can write anything here.
type shared struct {
	sequence                    atomic.Uint64
	_                           [56]byte
	magic                       [8]byte
	threads, reader, incomplete atomic.Uint32
	_                           [44]byte
	lanes                       [lanes]struct {
		written atomic.Uint64 // in words, like read
		_       [56]byte
		read    atomic.Uint64
		_       [56]byte
	}
	rings [lanes][laneBytes]byte
	board board
}

type log struct {
	file    *sharedFile
	mapping []byte
	*shared
	leave func()
}

func newLog() (*log, error) {
	const size = int(unsafe.Sizeof(shared{}))
	file, err := newSharedFile(LogName, int64(size))
	if err != nil {
		return nil, err
	}
	l := &log{file: file}
	if l.mapping, err = unix.Mmap(int(file.Fd()), 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED); err != nil {
		file.close()
		return nil, err
	}
	l.shared = (*shared)(unsafe.Pointer(&l.mapping[0]))
	copy(l.magic[:], logMagic)
	l.leave = showPresence(&l.reader)
	return l, nil
}

func (l *log) close() {
	l.leave()
	_ = unix.Munmap(l.mapping)
	l.file.close()
}

// Incomplete reports whether some process had to stop recording, or wrote over the log.
func (r *Recorder) Incomplete() bool { return r.log.incomplete.Load() != 0 }
