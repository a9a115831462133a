//go:build amd64

package translate

import (
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"lockspy/disasm/x86"
	"lockspy/internal/testkit/fixture"
	"lockspy/objfile"
	"lockspy/run/recorder"
)

// translateLibc copies the C library with all its checks, since it is large and at hand.
func translateLibc(t *testing.T, image File) (*Source, error) {
	t.Helper()
	libc, err := objfile.NewStore(objfile.Options{}).Open(strings.TrimSpace(fixture.Exec(t, "cc", "-print-file-name=libc.so.6").Stdout))
	if err != nil {
		t.Fatal(err)
	}
	source, err := NewSource(libc, Accesses)
	stubs, stubsErr := recorder.Stubs()
	if err := errors.Join(err, stubsErr); err != nil {
		t.Fatal(err)
	}
	return source, source.Translate(stubs, image, newFile(t))
}

func newFile(t *testing.T) *os.File {
	t.Helper()
	file, err := os.Create(filepath.Join(t.TempDir(), "file"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { file.Close() })
	return file
}

func TestACopyIsNeverInMemoryWhole(t *testing.T) {
	var before, after runtime.MemStats
	image := newFile(t)
	runtime.ReadMemStats(&before)
	_, err := translateLibc(t, image)
	runtime.ReadMemStats(&after)
	info, statErr := image.Stat()
	if err := errors.Join(err, statErr); err != nil || !IsWhole(image, info.Size()) {
		t.Fatalf("the image is not whole: %v", err)
	}
	if allocated := int64(after.TotalAlloc - before.TotalAlloc); allocated > info.Size()/2 {
		t.Errorf("an image of %d bytes has taken %d", info.Size(), allocated)
	}
}

func TestJumpsLeadToTheCopyOfTheirTarget(t *testing.T) {
	file := newFile(t)
	source, err := translateLibc(t, file)
	image, readErr := os.ReadFile(file.Name())
	var h header
	_, headerErr := binary.Decode(image, le, &h)
	if err := errors.Join(err, readErr, headerErr); err != nil {
		t.Fatal(err)
	}
	places, copies := make([]place, h.PlaceCount), map[uint64]int64{}
	for i := range places {
		places[i] = placeOf(image[h.Places+placeSize*uint64(i):])
		copies[uint64(places[i].original)] = int64(places[i].copied)
	}
	near, far := 0, 0
	for _, p := range places {
		s := step{address: uint64(p.original)}
		if !s.Decode(source.read(nil, s.address, s.address+uint64(p.length))) || s.Flow() != x86.Jump || copies[s.target()] == 0 {
			continue
		}
		for _, form := range []uint64{h.Checked, h.Unchecked} {
			distance := int64(int32(le.Uint32(image[form+uint64(p.copied)+1:])))
			if got := int64(p.copied) + 5 + distance; got != copies[s.target()] {
				t.Fatalf("the jump at %#x leads to %#x, want %#x", s.address, got, copies[s.target()])
			}
			if max(distance, -distance) > 2*partSize {
				far++
			} else {
				near++
			}
		}
	}
	if near == 0 || far == 0 {
		t.Errorf("%d jumps were within a part, and %d beyond", near, far)
	}
}

type fullDisk struct{ File }

func (fullDisk) WriteAt([]byte, int64) (int, error) { return 0, syscall.ENOSPC }

func TestAFullDiskIsAnError(t *testing.T) {
	if _, err := translateLibc(t, fullDisk{}); !errors.Is(err, syscall.ENOSPC) {
		t.Errorf("got %v", err)
	}
}
