package objfile

import (
	"bytes"
	"debug/elf"
	"io"

	"github.com/ulikunitz/xz/lzma"

	"lockspy/objfile/internal/wire"
)

const maxMiniDebug = 128 << 20

// miniDebugInfo unpacks the symbols that Fedora and its relatives keep in a stripped file.
func (f *file) miniDebugInfo() *file {
	defer f.leave(f.enter())
	packed := f.Fetch(f.section(".gnu_debugdata").stored())
	if packed == nil {
		return nil
	}
	mini, err := parseFile(unxz(packed, min(maxMiniDebug, 100*len(packed))), nil)
	if err != nil {
		return nil
	}
	for i := range mini.sections {
		if s := &mini.sections[i]; s.kind != elf.SHT_SYMTAB && s.kind != elf.SHT_STRTAB {
			s.data = nil
		}
	}
	return mini
}

// unxz unpacks up to limit bytes. It steps through the blocks itself, because the xz
// package allocates whatever dictionary each one asks for, up to 4 GiB.
func unxz(packed []byte, limit int) []byte {
	const streamHeader, checkKind = 12, 7
	wire.Check(len(packed) > streamHeader && packed[checkKind] < 16, "its MiniDebugInfo is not xz")
	checkSize := [...]uint64{0, 4, 8, 16, 32, 64}[(packed[checkKind]+2)/3]
	var out bytes.Buffer
	r := wire.Reader{Data: packed, Pos: streamHeader}
	// Blocks hold a megabyte or more each. A header's size of 0 ends them.
	for range 1 + limit>>20 {
		size := r.Uint(1)
		if size == 0 {
			break
		}
		r.Bytes(4*size + 3)
		block := bytes.NewReader(r.Rest())
		unpacker, err := lzma.Reader2Config{DictCap: min(max(limit, lzma.MinDictCap), 64<<20)}.NewReader2(block)
		if err == nil {
			_, err = out.ReadFrom(io.LimitReader(unpacker, int64(limit-out.Len())))
		}
		if err != nil {
			panic(err)
		}
		r.Pos = align4(uint64(len(packed)-block.Len())) + checkSize
	}
	return out.Bytes()
}
