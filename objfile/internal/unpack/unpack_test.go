package unpack

import (
	"bytes"
	"debug/elf"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/sys/unix"
)

func sample(size int) []byte {
	random := rand.New(rand.NewPCG(1, 2))
	data := make([]byte, size)
	for i := range data {
		data[i] = byte(random.IntN(16))
	}
	return data
}

func deflated(data []byte) []byte {
	var out bytes.Buffer
	w, _ := zlib.NewWriterLevel(&out, 2)
	_, _ = w.Write(data)
	_ = w.Close()
	return out.Bytes()
}

// mapped puts bytes where a section's are, for their pages are given back once read.
func mapped(t *testing.T, data []byte) []byte {
	path := filepath.Join(t.TempDir(), "section")
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	data, err = unix.Mmap(int(file.Fd()), 0, len(data), unix.PROT_READ, unix.MAP_PRIVATE)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = unix.Munmap(data) })
	return data
}

func TestReadsInAnyOrder(t *testing.T) {
	small, large := sample(1<<20), sample(keptWhole+1<<20)
	for name, c := range map[string]struct {
		method       elf.CompressionType
		want, packed []byte
	}{
		"small zlib": {elf.COMPRESS_ZLIB, small, deflated(small)},
		"large zlib": {elf.COMPRESS_ZLIB, large, deflated(large)},
		"zstd":       {elf.COMPRESS_ZSTD, small, zstd.EncodeTo(nil, small)},
	} {
		t.Run(name, func(t *testing.T) {
			section, want := open(c.method, uint64(len(c.want)), mapped(t, c.packed)), Plain(c.want)
			random := rand.New(rand.NewPCG(3, 4))
			first := section.Bytes(100, 100)
			for range 40 {
				offset := random.Uint64N(want.Size() + 1000)
				for _, size := range []uint64{12, random.Uint64N(300_000), 5} {
					if !bytes.Equal(section.Bytes(offset, size), want.Bytes(offset, size)) {
						t.Fatalf("%d bytes at %d differ", size, offset)
					}
				}
			}
			if !bytes.Equal(first, want.Bytes(100, 100)) || len(section.Bytes(want.Size()-1, 10)) != 1 {
				t.Error("an earlier result changed, or the end is wrong")
			}
		})
	}
}

func TestBombIsRefused(t *testing.T) {
	defer func() {
		if _, ok := recover().(Limit); !ok {
			t.Error("it was not refused as past a limit")
		}
	}()
	open(elf.COMPRESS_ZLIB, 1<<40, deflated(make([]byte, 1<<20)))
}
