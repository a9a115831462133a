package corefile

import (
	"bufio"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"github.com/ulikunitz/xz"
)

// decompressorOf goes by a stream's first bytes, since a pipe has no name. It is nil if they are not compressed.
func decompressorOf(stream *bufio.Reader) func(io.Reader) (io.Reader, error) {
	switch {
	case begins(stream, "\x28\xb5\x2f\xfd"), begins(stream, "\x50\x2a\x4d\x18"): // the second is pzstd's
		return func(r io.Reader) (io.Reader, error) {
			return zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(false))
		}
	case begins(stream, "\xfd7zXZ\x00"):
		return func(r io.Reader) (io.Reader, error) { return xz.NewReader(r) }
	case begins(stream, "\x04\x22\x4d\x18"):
		return func(r io.Reader) (io.Reader, error) { return lz4.NewReader(r), nil }
	case begins(stream, "\x1f\x8b"):
		return func(r io.Reader) (io.Reader, error) { return gzip.NewReader(r) }
	default:
		return nil
	}
}

func begins(stream *bufio.Reader, magic string) bool {
	head, _ := stream.Peek(len(magic)) // an error comes again with the first read
	return string(head) == magic
}
