package disasm

import (
	"debug/elf"
	"os"
	"strings"
	"testing"

	"lockspy/internal/testkit/fixture"
	"lockspy/objfile/cfi"
	"lockspy/snapshot"
)

// image is a library whose addresses are its offsets, as libc's are in its code.
type image []byte

func (b image) Read(p []byte, addr uint64) int { return copy(p, b[min(addr, uint64(len(b))):]) }

// TestAgreesWithTheCompiler compares the rules that are derived from code with the
// compiler's own, at every direct call in libc's exported functions.
func TestAgreesWithTheCompiler(t *testing.T) {
	for _, compiler := range []string{"cc", "aarch64-linux-gnu-gcc"} {
		t.Run(compiler, func(t *testing.T) {
			path := strings.TrimSpace(fixture.Run(t, compiler, "-print-file-name=libc.so.6"))
			data, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			library, err := elf.Open(path)
			if err != nil {
				t.Fatal(err)
			}
			defer library.Close()
			symbols, _ := library.DynamicSymbols()
			table := cfi.FromHeader(library.Section(".eh_frame_hdr").Addr, func(addr uint64) []byte { return data[addr:] })
			code := New(snapshot.ArchOf(library.Machine), image(data))

			var calls, derived, wrong int
			for _, s := range symbols {
				if elf.ST_TYPE(s.Info) != elf.STT_FUNC || s.Size > 1500 {
					continue
				}
				for _, call := range code.Calls(s.Value, s.Value+s.Size) {
					want := table.Row(call.Return - 1)
					if want == nil || want.CFA.Register != code.arch.SP || want.Return.Kind != cfi.AtCFA {
						continue
					}
					calls++
					if got, _ := code.Epilogue(call.Return, true); got != nil {
						derived++
						if got.CFA.Register != want.CFA.Register || got.CFA.Offset != want.CFA.Offset || got.Return.Offset != want.Return.Offset {
							wrong++
							t.Logf("%s at %#x calling %#x: got %+v, want %+v", s.Name, call.Return, call.Target, got.CFA, want.CFA)
						}
					}
				}
			}
			// Calls that never return have no rules to derive. A wrong rule must still
			// hit a return address before the unwinder believes it.
			t.Logf("%d calls, %d derived, %d wrong", calls, derived, wrong)
			if derived < calls*3/4 || wrong > derived/1000 || calls < 1000 {
				t.Fail()
			}
		})
	}
}
