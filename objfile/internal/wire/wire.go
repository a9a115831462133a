// Package wire reads the little-endian and variable-length values of ELF and DWARF.
//
// A read past the end panics. Every way into objfile is fenced, so the parsers
// need no error path of their own for truncated input. A run-time error anywhere else
// is reported as a bug, so a parser passes a number from the file to Check before it relies on it.
package wire

import (
	"bytes"
	"encoding/binary"
)

// Check panics with a phrase on the damage, unless the input is sound.
func Check(sound bool, damage string) {
	if !sound {
		panic(damage)
	}
}

// From returns the bytes from an offset on.
func From(data []byte, offset uint64) []byte { return data[offset:] }

// Reader is a position in a slice of bytes.
type Reader struct {
	Data []byte
	Pos  uint64
}

// More reports whether any bytes are left.
func (r *Reader) More() bool { return r.Pos < uint64(len(r.Data)) }

// Rest returns the bytes that are left, without consuming them.
func (r *Reader) Rest() []byte { return r.Data[r.Pos:] }

// Bytes reads n bytes, without copying them.
func (r *Reader) Bytes(n uint64) []byte {
	rest := r.Rest()
	b := rest[:n:len(rest)][:n:n]
	r.Pos += n
	return b
}

// U8 reads a byte.
func (r *Reader) U8() byte {
	b := r.Data[r.Pos]
	r.Pos++
	return b
}

// Uint reads an unsigned integer of up to 8 bytes.
func (r *Reader) Uint(size uint64) uint64 {
	if rest := r.Rest(); len(rest) >= 8 && size <= 8 {
		r.Pos += size
		return binary.LittleEndian.Uint64(rest) & (1<<(8*size) - 1)
	}
	var word [8]byte
	copy(word[:size], r.Bytes(size))
	return binary.LittleEndian.Uint64(word[:])
}

// Int reads a signed integer of 1 to 8 bytes.
func (r *Reader) Int(size uint64) int64 {
	unused := 64 - 8*size
	return int64(r.Uint(size)<<unused) >> unused
}

// ULEB reads an unsigned LEB128 number.
func (r *Reader) ULEB() uint64 {
	var value uint64
	for shift := uint(0); ; shift += 7 {
		b := r.U8()
		value |= uint64(b&0x7f) << shift
		if b < 0x80 {
			return value
		}
	}
}

// SLEB reads a signed LEB128 number.
func (r *Reader) SLEB() int64 {
	start := r.Pos
	value := r.ULEB()
	unused := 64 - min(7*(r.Pos-start), 64)
	return int64(value<<unused) >> unused
}

// CString reads a string up to and including its NUL, and returns it without.
func (r *Reader) CString() []byte {
	s := r.Bytes(uint64(bytes.IndexByte(r.Rest(), 0)))
	r.Pos++
	return s
}

// Length reads the length that opens a DWARF record, and with it the size of the
// offsets in that record.
func (r *Reader) Length() (length, offsetSize uint64) {
	if length = r.Uint(4); length == 0xffffffff {
		return r.Uint(8), 8
	}
	return length, 4
}

// Record reads a DWARF record, and returns a reader that ends where the record ends.
func (r *Reader) Record() (record Reader, offsetSize uint64) {
	length, offsetSize := r.Length()
	start := r.Pos
	r.Bytes(length)
	return Reader{Data: r.Data[:r.Pos], Pos: start}, offsetSize
}

// Clip returns as much of size bytes at offset as data has.
func Clip(data []byte, offset, size uint64) []byte {
	if offset > uint64(len(data)) {
		return nil
	}
	size = min(size, uint64(len(data))-offset)
	return data[offset : offset+size : offset+size]
}

// LongestString is a length that no real name or path reaches.
const LongestString = 16 << 10

// String returns a copy of the NUL-terminated string that data begins with.
func String(data []byte) string {
	text, _, _ := bytes.Cut(Clip(data, 0, LongestString), []byte{0})
	return string(text)
}
