package objfile

import (
	"bytes"
	"debug/elf"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"lockspy/internal/testkit/fixture"
)

// sourceIn reads a file that has its own debug info, and has been asked nothing yet.
func sourceIn(t *testing.T, data []byte) *source {
	object, err := parseFile(data, nil)
	if err != nil {
		t.Fatal(err)
	}
	return object.source(func() *finder { return &finder{store: NewStore(Options{})} })
}

// A large unit is entered in the middle, and its line program is searched, but only for the first questions.
func TestFirstAnswersFromALargeUnit(t *testing.T) {
	fixture.Need(t, "llvm-addr2line-14")
	library := fixture.BuildWith(t, "g++", "bench/stage.cc", "-O2", "-shared", "-fPIC")
	data, err := os.ReadFile(library)
	if err != nil {
		t.Fatal(err)
	}
	random := rand.New(rand.NewPCG(1, 2))
	addresses := codeOf(t, library)
	random.Shuffle(len(addresses), func(i, j int) { addresses[i], addresses[j] = addresses[j], addresses[i] })
	addresses = addresses[:1000]

	t.Run("agree with addr2line", func(t *testing.T) {
		for i, theirs := range addr2line(t, "llvm-addr2line-14", library, addresses) {
			if ours := sourceIn(t, data).locate(addresses[i]); !slices.EqualFunc(ours, theirs, agrees) {
				t.Fatalf("at %#x\n got %v\nwant %v", addresses[i], ours, theirs)
			}
		}
	})

	t.Run("call bad bytes damage", func(t *testing.T) {
		parsed, err := elf.NewFile(bytes.NewReader(data))
		if err != nil {
			t.Fatal(err)
		}
		damaged := 0
		for i, addr := range addresses {
			section := parsed.Section([]string{".debug_info", ".debug_line", ".debug_abbrev"}[i%3])
			part := data[section.Offset:][:section.Size]
			sound := bytes.Clone(part)
			for range 1 + len(part)/2000 {
				part[random.IntN(len(part))] = byte(random.Uint32())
			}
			source := sourceIn(t, data)
			source.locate(addr)
			for _, gap := range source.object.gaps(library, false) {
				if damaged++; gap.Kind != Damaged {
					t.Error(gap)
				}
			}
			copy(part, sound)
		}
		if damaged == 0 {
			t.Error("no damage was noticed")
		}
	})
}
