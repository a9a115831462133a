package corefile

import (
	"bufio"
	"bytes"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"github.com/ulikunitz/xz"
)

// decompress unpacks a stream by its first bytes, since a pipe has no name to go by.
func decompress(stream *bufio.Reader) (io.Reader, error) {
	head, _ := stream.Peek(6) // an error comes again with the first read
	begins := func(magic string) bool { return bytes.HasPrefix(head, []byte(magic)) }
	switch {
	case begins("\x28\xb5\x2f\xfd"), begins("\x50\x2a\x4d\x18"): // the second is pzstd's
		return zstd.NewReader(stream, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(false))
	case begins("\xfd7zXZ\x00"):
		return xz.NewReader(stream)
	case begins("\x04\x22\x4d\x18"):
		return lz4.NewReader(stream), nil
	case begins("\x1f\x8b"):
		return gzip.NewReader(stream)
	default:
		return stream, nil
	}
}
