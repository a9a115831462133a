package corefile

import (
	"debug/elf"
	"io"
	"strings"

	"golang.org/x/sys/unix"

	"lockspy/snapshot"
)

// Keys of the auxiliary vector.
const (
	atPhdr   = 3  // an address in the executable's first page
	atRandom = 25 // one on the main thread's stack
	atExecFn = 31
	atVDSO   = 33
)

// Offsets in struct elf_prstatus and struct elf_prpsinfo, equal on both architectures.
const (
	statusSignal    = 12
	statusTID       = 32
	statusRegisters = 112

	infoFlags  = 8
	infoPID    = 24
	infoParent = 28
	infoName   = 40
	infoArgs   = 56

	forkedWithoutExec = 0x40 // PF_FORKNOEXEC
)

// maxNote is far above the largest note, the list of files, which the kernel caps at 16 MiB.
const maxNote = 128 << 20

// notes is what a core says besides memory.
type notes struct {
	pid, parentPID int
	name           string
	forked         bool
	auxv           map[uint64]uint64
	files          snapshot.Mappings // without permissions
	threads        []threadNote      // in the order of the file
	whole          bool              // no thread was lost to truncation or damage
}

type threadNote struct {
	tid, signal int
	registers   []byte
	tls         uint64 // on arm64, where it is not among the registers
}

func readNotes(dump *io.SectionReader, l *layout) *notes {
	n := &notes{auxv: map[uint64]uint64{}, whole: true}
	seen := map[int]bool{}
	decoders := map[elf.NType]func([]byte){
		unix.NT_PRPSINFO: n.decodeInfo,
		unix.NT_AUXV:     n.decodeAuxv,
		unix.NT_FILE:     n.decodeFiles,
		unix.NT_ARM_TLS:  n.decodeTLS,
		unix.NT_PRSTATUS: func(note []byte) { n.decodeStatus(note, l.arch, seen) },
	}
	if !eachNote(io.NewSectionReader(dump, int64(l.notes.Off), int64(l.notes.Filesz)), dump.Size(), decoders) {
		n.whole = false
	}
	if n.pid <= 0 && len(n.threads) > 0 {
		n.pid = n.threads[0].tid
	}
	return n
}

// eachNote hands notes to their decoders, and reports whether it reached the end. It
// does not read the other notes: vector registers are up to 11 KB for each thread.
func eachNote(segment *io.SectionReader, fileSize int64, decoders map[elf.NType]func([]byte)) bool {
	padded := func(size uint32) int64 { return (int64(size) + 3) &^ 3 }
	header := make([]byte, 16)
	for at := int64(0); at < segment.Size(); {
		if n, _ := segment.ReadAt(header, at); n < len(header) {
			return false
		}
		nameSize, size, kind := le.Uint32(header), le.Uint32(header[4:]), elf.NType(le.Uint32(header[8:]))
		if nameSize == 0 || int64(size) > min(maxNote, fileSize) {
			return false
		}
		at += 12 + padded(nameSize)
		if owner := string(header[12:]); decoders[kind] != nil && (owner == "CORE" || owner == "LINU") {
			note := make([]byte, size)
			if n, _ := segment.ReadAt(note, at); n < len(note) {
				return false
			}
			decoders[kind](note)
		}
		at += padded(size)
	}
	return true
}

func (n *notes) decodeStatus(note []byte, arch *snapshot.Arch, seen map[int]bool) {
	if len(note) >= statusRegisters+arch.RegSetSize {
		if tid := int(int32(le.Uint32(note[statusTID:]))); tid > 0 && !seen[tid] {
			seen[tid] = true
			n.threads = append(n.threads, threadNote{tid: tid, signal: int(le.Uint16(note[statusSignal:])), registers: note[statusRegisters:]})
			return
		}
	}
	n.whole = false
}

// decodeTLS completes the thread whose status came last.
func (n *notes) decodeTLS(note []byte) {
	if len(note) >= 8 && len(n.threads) > 0 {
		n.threads[len(n.threads)-1].tls = le.Uint64(note)
	}
}

func (n *notes) decodeInfo(note []byte) {
	if len(note) >= infoArgs {
		n.forked = le.Uint64(note[infoFlags:])&forkedWithoutExec != 0
		n.pid, n.parentPID = int(int32(le.Uint32(note[infoPID:]))), int(int32(le.Uint32(note[infoParent:])))
		n.name = unix.ByteSliceToString(note[infoName:infoArgs])
	}
}

func (n *notes) decodeAuxv(note []byte) {
	for ; len(note) >= 16; note = note[16:] {
		n.auxv[le.Uint64(note)] = le.Uint64(note[8:])
	}
}

// decodeFiles reads a count, a page size, that many ranges, and then their paths.
func (n *notes) decodeFiles(note []byte) {
	const rangeSize = 24
	if len(note) < 16 {
		return
	}
	count, pageSize, ranges := le.Uint64(note), le.Uint64(note[8:]), note[16:]
	if count > uint64(len(ranges)/rangeSize) {
		return
	}
	paths := string(ranges[count*rangeSize:])
	n.files = make(snapshot.Mappings, count)
	for i := range n.files {
		entry, m := ranges[i*rangeSize:], &n.files[i]
		m.Start, m.End, m.Offset = le.Uint64(entry), le.Uint64(entry[8:]), le.Uint64(entry[16:])*pageSize
		m.Path, paths, _ = strings.Cut(paths, "\x00")
		m.Path, m.Deleted = strings.CutSuffix(m.Path, " (deleted)")
	}
}
