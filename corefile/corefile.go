// Package corefile makes a snapshot from a core file that the kernel or gcore
// wrote. It reads the headers and notes, and memory only as it is asked for.
package corefile

import (
	"bufio"
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/sys/unix"

	"lockspy/internal/list"
	"lockspy/internal/safefile"
	"lockspy/model"
	"lockspy/snapshot"
)

// Core is a dumped process. Its memory and files can be read until Close.
type Core struct {
	*snapshot.Process

	opened []*os.File
	images images
}

// Recognises reports whether a stream begins as an ELF file or a compressed one does.
func Recognises(stream *bufio.Reader) bool {
	return begins(stream, elf.ELFMAG) || begins(stream, apportMagic) || decompressorOf(stream) != nil
}

// Read reads the core in file, which must stay open until Close. If that is compressed or
// a pipe, it is read through stream. The process's files are looked for under sysroot,
// or under "/" if that is empty.
func Read(ctx context.Context, file *os.File, stream *bufio.Reader, sysroot string) (_ *Core, err error) {
	core := &Core{}
	defer func() {
		if err != nil {
			core.Close()
		}
	}()
	if sysroot == "" {
		sysroot = "/"
	}
	root, err := safefile.OpenRoot(sysroot)
	if err != nil {
		return nil, fmt.Errorf("the sysroot must be a directory: %w", err)
	}
	core.opened = append(core.opened, root)

	if !readableInPlace(file) {
		if file, err = spool(ctx, stream); err != nil {
			return nil, err
		}
		core.opened = append(core.opened, file)
	}
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	// Reading ahead would fetch megabytes around each page of stack.
	_ = unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_RANDOM)
	return core, core.parse(io.NewSectionReader(file, 0, info.Size()), rooted{root})
}

// Close releases the files that Read opened.
func (c *Core) Close() {
	c.images.close()
	for _, file := range c.opened {
		_ = file.Close()
	}
}

func (c *Core) parse(dump *io.SectionReader, files snapshot.Files) error {
	layout, err := readLayout(dump)
	if err != nil {
		return err
	}
	notes := readNotes(dump, layout)
	size := uint64(dump.Size())
	truncated := layout.size > size
	if len(notes.threads) == 0 {
		if truncated {
			return fmt.Errorf("the core is truncated (%s) and its list of threads is lost; "+
				"copy it again, or dump it again with more room", portion(size, layout.size))
		}
		return errors.New("the core lists no threads: it is damaged, or not of a Linux process")
	}

	p := &snapshot.Process{
		PID: notes.pid, ParentPID: notes.parentPID, Name: notes.name, Forked: notes.forked,
		Arch: layout.arch, Files: files, Dumped: true, Truncated: truncated, Incomplete: !notes.whole,
	}
	dumped := &memory{dump: dump, loads: layout.loads}
	if len(notes.files) == 0 {
		notes.files = loaderFiles(layout.loads, notes.auxv, dumped)
		// Shared memory now looks private, so a holder that is not here may be in another process.
		p.Incomplete = true
		p.Gaps = append(p.Gaps, model.Note{Kind: model.CoreLacksFiles})
	}
	p.Mappings, c.images = addressSpace(layout.loads, notes, dumped, files)
	p.Memory = &memory{dump: dump, loads: layout.loads, mappings: p.Mappings, images: c.images}
	if m := p.Mappings.At(notes.auxv[atPhdr]); m != nil {
		p.Executable = m.Path
	}
	p.Threads = threadsOf(p, notes.threads)

	if truncated {
		p.Gaps = append(p.Gaps, model.Note{Kind: model.CoreTruncated, Number: int(size), Total: int(layout.size)})
	}
	if lacking := len(list.Filter(p.Threads, func(t *snapshot.Thread) bool { return lacksStack(layout, t) })); lacking > 0 && !truncated {
		p.Incomplete, p.Gaps = true, append(p.Gaps, model.Note{Kind: model.CoreLacksStacks, Number: lacking})
	}
	if !notes.whole {
		p.Gaps = append(p.Gaps, model.Note{Kind: model.CoreLacksThreads})
	}
	c.Process = p
	return nil
}

// lacksStack reports whether a sleeping thread's stack was left out. A running one's may have overflowed.
func lacksStack(l *layout, t *snapshot.Thread) bool {
	sp, _ := t.Regs.Get(l.arch.SP)
	load := loadAt(l.loads, sp)
	return t.Call != nil && (load == nil || sp-load.Vaddr >= load.Filesz)
}

func portion(part, whole uint64) string { return fmt.Sprintf("%d of %d bytes", part, whole) }
