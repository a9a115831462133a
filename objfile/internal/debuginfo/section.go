package debuginfo

import (
	"lockspy/objfile/internal/unpack"
	"lockspy/objfile/internal/wire"
)

// recordSize returns the size of the record at an offset, with its length field.
func recordSize(section unpack.Section, offset uint64) uint64 {
	r := wire.Reader{Data: section.Bytes(offset, 12)}
	length, _ := r.Length()
	wire.Check(length != 0 && length <= section.Size(), "bad length of a record")
	return r.Pos + length
}

// record returns the record at an offset, read up to the end of its length field.
func record(section unpack.Section, offset uint64) (r wire.Reader, offsetSize uint64) {
	whole := wire.Reader{Data: section.Bytes(offset, recordSize(section, offset))}
	return whole.Record()
}

func stringAt(section unpack.Section, offset uint64) string {
	return wire.String(section.Bytes(offset, wire.LongestString))
}

func wordAt(section unpack.Section, offset, size uint64) uint64 {
	r := wire.Reader{Data: section.Bytes(offset, size)}
	return r.Uint(size)
}
