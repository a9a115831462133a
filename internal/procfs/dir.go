// Package procfs reads and parses the files of /proc, quickly: a look reads two
// of them for each of many thousand threads.
package procfs

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"slices"
	"strconv"
	"sync"

	"golang.org/x/sys/unix"
)

// Dir is an open directory. That of a process keeps to it even if its PID is reused.
type Dir int

// Root opens absolute paths.
const Root Dir = unix.AT_FDCWD

// Path returns the path of a process's or thread's directory, or of a file in it.
func Path(id int, name string) string { return "/proc/" + strconv.Itoa(id) + "/" + name }

// Open opens a directory below d.
func (d Dir) Open(name string) (Dir, error) {
	fd, err := d.OpenFile(name)
	return Dir(fd), err
}

// OpenFile opens a file below d for reading.
func (d Dir) OpenFile(name string) (int, error) {
	return unix.Openat(int(d), name, unix.O_RDONLY|unix.O_CLOEXEC, 0)
}

// Lacks reports whether there is no such file below d.
func (d Dir) Lacks(name string) bool {
	return errors.Is(unix.Faccessat(int(d), name, unix.F_OK, 0), unix.ENOENT)
}

// Close closes the directory.
func (d Dir) Close() { _ = unix.Close(int(d)) }

// Link returns the target of a link below d.
func (d Dir) Link(name string) (string, error) {
	var target [unix.PathMax]byte
	n, err := unix.Readlinkat(int(d), name, target[:])
	return string(target[:max(n, 0)]), err
}

var buffers = sync.Pool{New: func() any { return new([8192]byte) }}

// Record reads a file that the kernel writes in one piece, and passes it to parse,
// which must not keep it. Such a file has ended when a read comes back short.
func (d Dir) Record(name string, parse func(text []byte)) error {
	return d.read(name, true, parse)
}

// Text reads a file of any length.
func (d Dir) Text(name string) (text string, err error) {
	err = d.read(name, false, func(all []byte) { text = string(all) })
	return text, err
}

func (d Dir) read(name string, onePiece bool, parse func([]byte)) error {
	fd, err := d.OpenFile(name)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	buffer := buffers.Get().(*[8192]byte)
	defer buffers.Put(buffer)
	for text := buffer[:0]; ; text = slices.Grow(text, max(len(text)/2, 4096)) {
		n, err := unix.Read(fd, text[len(text):cap(text)])
		if err != nil {
			return err
		}
		text = text[:len(text)+n]
		if n == 0 || onePiece && len(text) < cap(text) {
			parse(text)
			return nil
		}
	}
}

// eachLine passes each line of a long file to parse, which must not keep it.
func (d Dir) eachLine(name string, parse func(line []byte)) error {
	fd, err := d.OpenFile(name)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	buffer := buffers.Get().(*[8192]byte)
	defer buffers.Put(buffer)
	lines := bufio.NewScanner(reader(fd))
	lines.Buffer(buffer[:], math.MaxInt)
	for lines.Scan() {
		parse(lines.Bytes())
	}
	return lines.Err()
}

// reader reads a descriptor without the cost of an os.File.
type reader int

func (r reader) Read(p []byte) (int, error) {
	n, err := unix.Read(int(r), p)
	if n == 0 && err == nil {
		err = io.EOF
	}
	return max(n, 0), err
}

// Numbers lists the numeric entries of a directory below d in order: PIDs, TIDs or descriptors.
func (d Dir) Numbers(name string) ([]int, error) {
	dir, err := d.Open(name)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	buffer := buffers.Get().(*[8192]byte)
	defer buffers.Put(buffer)
	var numbers []int
	for {
		n, err := unix.Getdents(int(dir), buffer[:])
		if err != nil || n == 0 {
			slices.Sort(numbers)
			return slices.Compact(numbers), err
		}
		// struct linux_dirent64 has its length at 16 and its name at 19.
		for entries := buffer[:n]; len(entries) > 0; entries = entries[binary.NativeEndian.Uint16(entries[16:]):] {
			if name := entries[19:]; name[0] >= '0' && name[0] <= '9' {
				numbers = append(numbers, int(decimal(name)))
			}
		}
	}
}

// decimal reads the number that text starts with.
func decimal(text []byte) (value uint64) {
	for i := 0; i < len(text) && text[i] >= '0' && text[i] <= '9'; i++ {
		value = value*10 + uint64(text[i]-'0')
	}
	return value
}

// hexadecimal reads the number that text starts with, after any 0x.
func hexadecimal(text []byte) (value uint64) {
	for _, c := range text {
		switch {
		case c >= '0' && c <= '9':
			value = value<<4 | uint64(c-'0')
		case c >= 'a' && c <= 'f':
			value = value<<4 | uint64(c-'a'+10)
		case c != 'x':
			return value
		}
	}
	return value
}
