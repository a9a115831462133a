package corefile

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"lockspy/internal/elfheader"
	"lockspy/snapshot"
)

// forged builds cores that are hard to come by.
type forged struct {
	machine elf.Machine
	notes   []byte
	loads   []elf.Prog64
	memory  []byte
}

func encode(values ...any) (encoded []byte) {
	for _, value := range values {
		encoded, _ = binary.Append(encoded, le, value)
	}
	return encoded
}

func (f *forged) note(kind uint32, body []byte) {
	f.notes = append(f.notes, encode([]uint32{5, uint32(len(body)), kind}, []byte("CORE\x00\x00\x00\x00"), body, make([]byte, -len(body)&3))...)
}

func (f *forged) thread(tid uint32, words map[int]uint64) {
	status := make([]byte, statusRegisters+snapshot.ArchOf(f.machine).RegSetSize+8)
	le.PutUint32(status[statusTID:], tid)
	for i, word := range words {
		le.PutUint64(status[statusRegisters+8*i:], word)
	}
	f.note(unix.NT_PRSTATUS, status)
}

func (f *forged) load(addr uint64, contents []byte) {
	size := uint64(len(contents))
	f.loads = append(f.loads, elf.Prog64{Type: uint32(elf.PT_LOAD), Flags: uint32(elf.PF_R), Vaddr: addr, Off: uint64(len(f.memory)), Filesz: size, Memsz: size})
	f.memory = append(f.memory, contents...)
}

func (f *forged) bytes() []byte {
	notes := elf.Prog64{Type: uint32(elf.PT_NOTE), Off: uint64(elfheader.Size + elfheader.SegmentSize*(1+len(f.loads))), Filesz: uint64(len(f.notes))}
	loads := slices.Clone(f.loads)
	for i := range loads {
		loads[i].Off += notes.Off + notes.Filesz
	}
	header := elf.Header64{
		Ident: [16]byte{0x7f, 'E', 'L', 'F', 2, 1, 1}, Type: uint16(elf.ET_CORE), Machine: uint16(f.machine),
		Phoff: elfheader.Size, Phentsize: elfheader.SegmentSize, Phnum: uint16(min(1+len(loads), manySegments)),
	}
	return encode(header, notes, loads, f.notes, f.memory)
}

func save(t *testing.T, contents []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "core")
	must(t, os.WriteFile(path, contents, 0o600))
	return path
}

func sectionOf(t testing.TB, file *os.File) *io.SectionReader {
	t.Helper()
	info, err := file.Stat()
	must(t, err)
	return io.NewSectionReader(file, 0, info.Size())
}

func TestMoreSegmentsThanTheHeaderCanCount(t *testing.T) {
	const count = 70_000
	f := forged{machine: elf.EM_X86_64}
	f.thread(7, nil)
	for i := range uint64(count) {
		f.load(0x10000+8*i, encode(i))
	}
	core := mustRead(t, save(t, f.bytes()), "")
	across := make([]byte, 24)
	n := core.Memory.Read(across, 0x10000+8*(count-2))
	if len(core.Mappings) != count || !bytes.Equal(across[:n], encode(uint64(count-2), uint64(count-1))) {
		t.Errorf("%d mappings, of which the last two hold %x", len(core.Mappings), across[:n])
	}
}

func TestOnlyAWokenCallCounts(t *testing.T) {
	const code, word = 0x1000, 0x2000
	signed := func(n int64) uint64 { return uint64(n) }
	const rax, origRax, pc = 10, snapshot.AMD64OrigRax, 32
	for name, c := range map[string]struct {
		machine elf.Machine
		words   map[int]uint64
		want    string
	}{
		"asleep":             {elf.EM_X86_64, map[int]uint64{origRax: 202, rax: signed(-512)}, "futex"},
		"asleep in epoll":    {elf.EM_X86_64, map[int]uint64{origRax: 232, rax: signed(-4)}, "epoll_wait"},
		"timed out":          {elf.EM_X86_64, map[int]uint64{origRax: 202, rax: signed(-110)}, ""},
		"woken":              {elf.EM_X86_64, map[int]uint64{origRax: 202}, ""},
		"computing":          {elf.EM_X86_64, map[int]uint64{origRax: signed(-1), rax: signed(-512)}, ""},
		"arm asleep":         {elf.EM_AARCH64, map[int]uint64{8: 98, 0: word, pc: code + 4}, "futex"},
		"arm in epoll":       {elf.EM_AARCH64, map[int]uint64{8: 22, 0: signed(-4), pc: code + 8}, "epoll_pwait"},
		"arm woken":          {elf.EM_AARCH64, map[int]uint64{8: 98, pc: code + 8}, ""},
		"arm no code":        {elf.EM_AARCH64, map[int]uint64{8: 98, 0: word, 2: 2, pc: 0x9000}, "futex"},
		"arm no code, woken": {elf.EM_AARCH64, map[int]uint64{8: 98, 2: 2, pc: 0x9000}, ""},
	} {
		f := forged{machine: c.machine}
		f.thread(7, c.words)
		f.load(code, encode(uint32(0), snapshot.ARM64.CallOpcode, uint32(0)))
		f.load(word, encode(uint32(2)))
		thread := mustRead(t, save(t, f.bytes()), "").Threads[0]
		if asleep := thread.Call != nil; asleep != (c.want != "") || asleep && thread.Call.Name != c.want {
			t.Errorf("%s: in %+v, want %q", name, thread.Call, c.want)
		}
	}
}

func TestErrorsNameTheCause(t *testing.T) {
	good := (&forged{machine: elf.EM_X86_64}).bytes()
	with := func(at int, value byte) []byte {
		changed := slices.Clone(good)
		changed[at] = value
		return changed
	}
	for want, contents := range map[string][]byte{
		"empty":               nil,
		"not a core file":     []byte("Segmentation fault\n"),
		"apport-unpack":       []byte("ProblemType: Crash\n"),
		"32-bit":              with(elf.EI_CLASS, 1),
		"big-endian":          with(elf.EI_DATA, 2),
		"a program":           with(16, byte(elf.ET_DYN)),
		"EM_RISCV":            with(18, byte(elf.EM_RISCV)),
		"within its headers":  good[:100],
		"lists no threads":    good,
		"cannot read or unpa": []byte("\x1f\x8b is not gzip"),
	} {
		if _, err := read(t, save(t, contents), ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestInnerTIDOnARM64(t *testing.T) {
	const base, pointer, inner = 0x10000, 0x11000, 3
	glibc := func(size int) map[int]any {
		return map[int]any{-size + 208: uint32(inner), -size + 232: int64(-32)}
	}
	self := uint64(pointer - 200)
	for name, c := range map[string]struct {
		fields map[int]any
		want   int
	}{
		"glibc 2.17": {glibc(1776), inner},
		"glibc 2.36": {glibc(1856), inner},
		"musl":       {map[int]any{-200: []uint64{self, self, self}, -200 + 32: uint32(inner)}, inner},
		"no libc":    {nil, 7000},
	} {
		page := make([]byte, pointer-base)
		for offset, value := range c.fields {
			copy(page[len(page)+offset:], encode(value))
		}
		f := forged{machine: elf.EM_AARCH64}
		f.thread(7000, nil)
		f.note(unix.NT_ARM_TLS, encode(uint64(pointer)))
		f.load(base, page)
		if got := mustRead(t, save(t, f.bytes()), "").Threads[0].InnerTID; got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}
