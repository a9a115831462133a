package corefile

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/sys/unix"

	"lockspy/internal/elfheader"
)

// maxSpool bounds what a spool may take of a disk. Pages of zeros take nothing.
const maxSpool = 64 << 30

// readableInPlace reports whether file is uncompressed and can be read at any offset.
func readableInPlace(file *os.File) bool {
	magic := make([]byte, len(elf.ELFMAG))
	_, err := file.ReadAt(magic, 0)
	return err == nil && string(magic) == elf.ELFMAG
}

// spool copies a stream, unpacked, into a file that has no name.
func spool(ctx context.Context, stream *bufio.Reader) (*os.File, error) {
	var unpacked io.Reader = stream
	if decompressor := decompressorOf(stream); decompressor != nil {
		var err error
		if unpacked, err = decompressor(stream); err != nil {
			return nil, damaged(err)
		}
	}
	core := bufio.NewReader(unpacked)
	header, err := core.Peek(elfheader.Size)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, damaged(err)
	}
	if _, err := checkHeader(header); err != nil {
		return nil, err
	}
	file, room, err := createSpool()
	if err != nil {
		return nil, fmt.Errorf("cannot make a temporary copy of the core; set TMPDIR to a directory with room: %w", err)
	}
	if err := copySparse(ctx, file, core, room); err != nil {
		_ = file.Close()
		return nil, err
	}
	return file, nil
}

func damaged(err error) error { return fmt.Errorf("cannot read or unpack it: %w", err) }

// createSpool returns a private, unlinked file, and how many bytes may be written to it.
func createSpool() (*os.File, uint64, error) {
	// /tmp is often kept in memory, and a core can be larger than that.
	file, err := os.CreateTemp(cmp.Or(os.Getenv("TMPDIR"), "/var/tmp"), "lockspy-core-")
	if err != nil {
		if file, err = os.CreateTemp("", "lockspy-core-"); err != nil {
			return nil, 0, err
		}
	}
	var disk unix.Statfs_t
	if err := errors.Join(os.Remove(file.Name()), unix.Fstatfs(int(file.Fd()), &disk)); err != nil {
		_ = file.Close()
		return nil, 0, err
	}
	return file, min(maxSpool, disk.Bavail*uint64(disk.Bsize)/2), nil
}

// copySparse leaves a hole for each page of zeros: most of a core is stack that was never used.
// A stream that ends early is no error, since a truncated core still tells something.
func copySparse(ctx context.Context, file *os.File, stream io.Reader, room uint64) error {
	buffer := make([]byte, 256*pageSize)
	size, used := int64(0), uint64(0)
	for ctx.Err() == nil {
		n, readErr := io.ReadFull(stream, buffer)
		for start, end := nextData(buffer[:n], 0); start < end; start, end = nextData(buffer[:n], end) {
			if used += uint64(end - start); used > room {
				return fmt.Errorf("the core needs more than the %d MiB that its temporary copy may take; "+
					"unpack it to a file, or set TMPDIR to a directory with more room", room>>20)
			}
			if _, err := file.WriteAt(buffer[start:end], size+int64(start)); err != nil {
				return fmt.Errorf("cannot make a temporary copy of the core; set TMPDIR to a directory with room: %w", err)
			}
		}
		size += int64(n)
		if errors.Is(readErr, io.EOF) || errors.Is(readErr, io.ErrUnexpectedEOF) {
			return file.Truncate(size)
		}
		if readErr != nil {
			return damaged(readErr)
		}
	}
	return ctx.Err()
}

var zeroPage [pageSize]byte

// nextData returns the next run of pages that are not all zeros.
func nextData(buffer []byte, from int) (start, end int) {
	skip := func(at int, zeros bool) int {
		for at < len(buffer) {
			page := buffer[at:min(at+pageSize, len(buffer))]
			if bytes.Equal(page, zeroPage[:len(page)]) != zeros {
				break
			}
			at += len(page)
		}
		return at
	}
	start = skip(from, true)
	return start, skip(start, false)
}
