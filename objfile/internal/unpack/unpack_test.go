package unpack

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"math/rand/v2"
	"testing"

	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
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
			section, want := open(nil, c.method, uint64(len(c.want)), c.packed), Plain(nil, c.want)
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
	open(nil, elf.COMPRESS_ZLIB, 1<<40, deflated(make([]byte, 1<<20)))
}

// markers is landmarks that spell out their own offset, plus an error.
type markers struct {
	lie   uint64
	found *int
}

const marker, markerEvery = "MARK", 200_000

func (m markers) Find(data []byte) (int, uint64, bool) {
	at := bytes.Index(data, []byte(marker))
	if at < 0 || at+LandmarkSize > len(data) {
		return 0, 0, false
	}
	*m.found++
	return at, binary.LittleEndian.Uint64(data[at+len(marker):]) + m.lie, true
}

func (markers) Contradict(offset uint64, data []byte) bool {
	return offset%markerEvery == 0 && !bytes.HasPrefix(data, []byte(marker))
}

func TestJumpsAreExact(t *testing.T) {
	// Copies from nearby make blocks depend on their history, as in debug info.
	want, random := sample(keptWhole+8<<20), rand.New(rand.NewPCG(5, 6))
	for at := history; at < len(want)-100; at += 100 {
		copy(want[at:at+40], want[at-100-random.IntN(history-100):])
	}
	for at := 0; at < len(want)-LandmarkSize; at += markerEvery {
		copy(want[at:], binary.LittleEndian.AppendUint64([]byte(marker), uint64(at)))
	}
	packed := deflated(want)
	for _, lie := range []uint64{0, 7} {
		section, found := open(nil, elf.COMPRESS_ZLIB, uint64(len(want)), packed), 0
		Guide(section, func() Landmarks { return markers{lie, &found} })
		for _, unit := range []uint64{110, 50, 51, 80, 3, 120} {
			if offset := unit * markerEvery; !bytes.Equal(section.Bytes(offset, markerEvery), want[offset:][:markerEvery]) {
				t.Fatalf("with landmarks that are out by %d, the bytes at %d differ", lie, offset)
			}
		}
		if s := section.(*seekable); found == 0 || (s.landmarks == nil) != (lie != 0) {
			t.Errorf("out by %d: %d landmarks were found, and those now trusted are %v", lie, found, s.landmarks)
		}
	}
}
