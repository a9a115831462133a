// Package unpack gives access to ELF sections that may be compressed, and unpacks
// no more of them than is asked for. It panics on bad bytes; objfile fences it.
package unpack

import (
	"bytes"
	"debug/elf"
	"io"
	"runtime"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/sys/unix"

	"lockspy/internal/filemap"
	"lockspy/objfile/internal/wire"
)

const (
	// A zlib section up to keptWhole stays unpacked. Of a larger one only the part last read is kept.
	keptWhole = 16 << 20
	// mostKept is keptWhole for one who reads all over a section.
	mostKept = 512 << 20
	// maxHeld bounds the unpacked bytes of a section that are in memory at once.
	maxHeld = 1 << 30
	// maxRatio tells a bomb from debug info, which packs to between a half and a tenth.
	maxRatio   = 100
	zlibHeader = 2
)

// Limit is the panic for input that is past a limit. It is a phrase that says which.
type Limit string

// Section is the contents of a section. It is not safe for concurrent use.
type Section interface {
	Size() uint64
	// Bytes returns as much of size bytes at offset as there is. They stay valid as long as the Section.
	Bytes(offset, size uint64) []byte
}

// Plain opens a section that is not compressed. Here and below, stored is a part of file.
func Plain(file *filemap.Map, stored []byte) Section { return &plain{file, stored} }

type plain struct {
	file *filemap.Map
	data []byte
}

func (p *plain) Size() uint64 { return uint64(len(p.data)) }

func (p *plain) Bytes(offset, size uint64) []byte {
	return p.file.Fetch(wire.Clip(p.data, offset, size))
}

// Compressed opens a section that has the flag SHF_COMPRESSED.
func Compressed(file *filemap.Map, stored []byte) Section {
	r := wire.Reader{Data: file.Fetch(stored)}
	method := elf.CompressionType(r.Uint(8))
	size := r.Uint(8)
	r.Bytes(8) // the alignment
	return open(file, method, size, r.Rest())
}

// Legacy opens a .zdebug section, as older linkers wrote them.
func Legacy(file *filemap.Map, stored []byte) Section {
	r := wire.Reader{Data: file.Fetch(stored), Pos: uint64(len("ZLIB"))}
	var size uint64
	for _, b := range r.Bytes(8) {
		size = size<<8 | uint64(b)
	}
	return open(file, elf.COMPRESS_ZLIB, size, r.Rest())
}

func open(file *filemap.Map, method elf.CompressionType, size uint64, packed []byte) Section {
	if size > max(keptWhole, maxRatio*uint64(len(packed))) {
		panic(Limit("a section unpacks to more than 100 times its size"))
	}
	switch {
	case size == 0:
		return Plain(nil, nil)
	case method == elf.COMPRESS_ZLIB && size > keptWhole:
		return &seekable{file: file, packed: wire.From(packed, zlibHeader), size: size, checkpoints: make([]flate.InflateCheckpoint, 1)}
	case method == elf.COMPRESS_ZLIB:
		return newPrefix(size, inflate(wire.From(packed, zlibHeader)))
	case method == elf.COMPRESS_ZSTD:
		// With a concurrency of 1 it starts no goroutine, which would be outside the fence.
		decoder, err := zstd.NewReader(bytes.NewReader(packed), zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(128<<20))
		if err != nil {
			panic(err)
		}
		return newPrefix(size, decoder)
	default:
		panic(Limit("a section is compressed by a method other than zlib or zstd"))
	}
}

// Keep returns a section that is new, in a form that unpacks nothing twice if it is not very large.
func Keep(section Section) Section {
	if s, ok := section.(*seekable); ok && s.size <= mostKept {
		return newPrefix(s.size, inflate(s.packed))
	}
	return section
}

// prefix is a section that is unpacked from its start up to the furthest byte asked for.
type prefix struct {
	size   uint64
	source io.Reader
	data   []byte // mapped, so that what is never unpacked costs nothing, not even the collector's attention
}

func newPrefix(size uint64, source io.Reader) *prefix {
	room, err := unix.Mmap(-1, 0, int(min(size, maxHeld)), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON|unix.MAP_NORESERVE)
	if err != nil {
		panic(err)
	}
	p := &prefix{size: size, source: source, data: room[:0]}
	runtime.AddCleanup(p, func(room []byte) { _ = unix.Munmap(room) }, room)
	return p
}

func (p *prefix) Size() uint64 { return p.size }

func (p *prefix) Bytes(offset, size uint64) []byte {
	if offset >= p.size {
		return nil
	}
	end := offset + min(size, p.size-offset)
	if end > maxHeld {
		panic(Limit("more than 1 GiB of a compressed section is needed"))
	}
	if have := uint64(len(p.data)); end > have {
		fill(p.source, p.data[have:end])
		p.data = p.data[:end]
	}
	return p.data[offset:end:end]
}

func fill(source io.Reader, p []byte) {
	if _, err := io.ReadFull(source, p); err != nil {
		panic(err)
	}
}
