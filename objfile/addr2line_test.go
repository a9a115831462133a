package objfile

import (
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"

	"lockspy/internal/testkit/fixture"
)

// addr2line returns what a program with addr2line's interface says of each address.
func addr2line(t *testing.T, program, binary string, addresses []uint64) (all [][]Location) {
	var input strings.Builder
	for _, addr := range addresses {
		fmt.Fprintf(&input, "%#x\n", addr)
	}
	command := exec.Command(program, "-a", "-f", "-i", "-e", binary)
	command.Stdin = strings.NewReader(input.String())
	command.Env = append(os.Environ(), "DEBUGINFOD_URLS=")
	out, err := command.Output()
	if err != nil {
		t.Fatal(err)
	}
	for lines := strings.Split(strings.TrimSpace(string(out)), "\n"); len(lines) > 0; {
		if strings.HasPrefix(lines[0], "0x") {
			all, lines = append(all, nil), lines[1:]
			continue
		}
		place, _, _ := strings.Cut(lines[1], " (discriminator")
		file, number, _ := strings.Cut(place, ":")
		line, _ := strconv.Atoi(number)
		all[len(all)-1] = append(all[len(all)-1], Location{ShortName(lines[0]), path.Clean(file), line})
		lines = lines[2:]
	}
	return all
}

// agrees allows for a name that addr2line leaves unqualified, as it does when DWARF has no mangled one.
func agrees(ours, theirs Location) bool {
	return (ours.Function == theirs.Function || strings.HasSuffix(ours.Function, "::"+theirs.Function)) &&
		ours.Line == theirs.Line && (ours.Line == 0 || path.Clean(ours.File) == theirs.File)
}

// codeOf returns every third address in each function of a binary.
func codeOf(t *testing.T, binary string) (addresses []uint64) {
	file, err := elf.Open(binary)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	symbols, err := file.Symbols()
	if err != nil {
		t.Fatal(err)
	}
	for _, s := range symbols {
		for offset := uint64(0); elf.ST_TYPE(s.Info) == elf.STT_FUNC && offset < s.Size; offset += 3 {
			addresses = append(addresses, s.Value+offset)
		}
	}
	return addresses
}

func compareWithAddr2line(t *testing.T, program, binary string) {
	object, err := NewStore(Options{}).adopt(os.Open(binary))
	if err != nil {
		t.Fatal(err)
	}
	source := object.source(func() *finder { return &finder{store: NewStore(Options{})} })
	addresses := codeOf(t, binary)
	withLines, inlined, wrong := 0, 0, 0
	for i, theirs := range addr2line(t, program, binary, addresses) {
		ours := source.locate(addresses[i])
		if !slices.EqualFunc(ours, theirs, agrees) {
			if wrong++; wrong <= 2 {
				t.Errorf("at %#x\n got %v\nwant %v", addresses[i], ours, theirs)
			}
		}
		withLines += min(theirs[0].Line, 1)
		inlined += min(len(theirs)-1, 1)
	}
	t.Logf("%d addresses, %d with lines, %d in inlined calls, %d wrong", len(addresses), withLines, inlined, wrong)
	if gaps := object.gaps(binary, false); withLines < 100 || inlined == 0 || len(gaps) > 0 {
		t.Errorf("too little was compared; the gaps are %q", gaps)
	}
}

// GNU addr2line 2.40 is asked only about C in DWARF 4. Beyond that it gives a unit's file for
// a header's, an outer function's name for an inlined one's, and misses clang's inlined calls.
func TestLinesAgreeWithAddr2line(t *testing.T) {
	fixture.Need(t, "addr2line", "llvm-addr2line-14")
	for compiler, source := range map[string]string{"gcc": "stacks.c", "clang-14": "stacks.c", "g++": "inlines.cc", "clang++-14": "inlines.cc"} {
		for _, flags := range []string{
			"-O0 -gdwarf-4", "-O0 -gdwarf-5", "-O2 -gdwarf-4", "-O2 -gdwarf-5",
			"-O2 -ffunction-sections -Wl,--gc-sections",
		} {
			t.Run(compiler+" "+flags, func(t *testing.T) {
				binary := fixture.BuildWith(t, compiler, "symbols/"+source, append(strings.Fields(flags), "-w")...)
				compareWithAddr2line(t, "llvm-addr2line-14", binary)
				if source == "stacks.c" && strings.HasSuffix(flags, "-gdwarf-4") {
					compareWithAddr2line(t, "addr2line", binary)
				}
			})
		}
	}
}
