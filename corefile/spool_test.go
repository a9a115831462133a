package corefile

import (
	"bufio"
	"bytes"
	"debug/elf"
	"errors"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
	"pgregory.net/rapid"

	"lockspy/internal/list"
	"lockspy/internal/testkit/fixture"
	"lockspy/model"
)

func TestCompressedCores(t *testing.T) {
	p, facts := startPair(t, fixture.Build(t, "cores/pair.c"))
	path := fixture.KernelCore(t, p.Settle().PID)
	for _, compressor := range []string{"zstd", "pzstd", "xz", "lz4", "gzip"} {
		t.Run(compressor, func(t *testing.T) {
			packed := []byte(fixture.Run(t, compressor, "-q1c", path))
			core := mustRead(t, save(t, packed), "")
			if len(core.Threads) != 4 || len(core.Gaps) > 0 || textAt(core, facts["shared"]) != "shared" {
				t.Errorf("%d threads, gaps %q", len(core.Threads), core.Gaps)
			}
			core = mustRead(t, save(t, packed[:len(packed)*3/4]), "")
			if len(core.Threads) != 4 || !strings.Contains(strings.Join(list.Map(core.Gaps, model.Note.String), ""), "truncated") {
				t.Errorf("cut short: %d threads, gaps %q", len(core.Threads), core.Gaps)
			}
		})
	}
}

func TestSpoolIsPrivateUnlinkedAndSparse(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	core := append((&forged{machine: elf.EM_X86_64}).bytes(), make([]byte, 32<<20)...)
	file, err := spool(t.Context(), bufio.NewReader(bytes.NewReader(core)))
	must(t, err)
	defer file.Close()
	var stat unix.Stat_t
	must(t, unix.Fstat(int(file.Fd()), &stat))
	if stat.Size != int64(len(core)) || stat.Blocks*512 > 1<<20 || stat.Nlink != 0 || stat.Mode&0o077 != 0 {
		t.Errorf("%+v", stat)
	}
}

func TestSpoolHasALimit(t *testing.T) {
	file, err := os.Create(t.TempDir() + "/spool")
	must(t, err)
	defer file.Close()
	if err := copySparse(t.Context(), file, rand.NewChaCha8([32]byte{}), 3<<20); err == nil || !strings.Contains(err.Error(), "3 MiB") {
		t.Errorf("an endless stream: %v", err)
	}
}

func TestSparseCopyIsExact(t *testing.T) {
	path := t.TempDir() + "/spool"
	rapid.Check(t, func(t *rapid.T) {
		want := make([]byte, rapid.IntRange(1, 300*pageSize).Draw(t, "size"))
		for _, at := range rapid.SliceOfN(rapid.IntRange(0, len(want)-1), 0, 20).Draw(t, "data") {
			want[at] = 1
		}
		file, err := os.Create(path)
		if err == nil {
			err = errors.Join(copySparse(t.Context(), file, bytes.NewReader(want), maxSpool), file.Close())
		}
		if got, _ := os.ReadFile(path); err != nil || !bytes.Equal(got, want) {
			t.Fatalf("the copy differs: %v", err)
		}
	})
}
