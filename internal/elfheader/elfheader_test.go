package elfheader_test

import (
	"bytes"
	"debug/elf"
	"os"
	"slices"
	"testing"

	"lockspy/internal/elfheader"
)

func TestEveryStartOfAFileAgreesWithDebugELF(t *testing.T) {
	data, err := os.ReadFile("/proc/self/exe")
	if err != nil {
		t.Fatal(err)
	}
	file, err := elf.NewFile(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	var want []elf.ProgHeader
	for _, segment := range file.Progs {
		want = append(want, segment.ProgHeader)
	}
	for size := range 4096 {
		header, ok := elfheader.Parse(data[:size])
		if ok != (size >= elfheader.Size) || ok && (header.Type != file.Type || header.Machine != file.Machine ||
			header.SectionCount != uint64(len(file.Sections)) || file.Sections[header.SectionNames].Name != ".shstrtab") {
			t.Fatalf("%d bytes give %+v, %v", size, header, ok)
		}
		whole := min(len(want), max(size-elfheader.Size, 0)/elfheader.SegmentSize)
		if got := elfheader.Segments(header.SegmentTable(data[:size])); !slices.Equal(got, want[:whole]) {
			t.Fatalf("%d bytes give the segments %+v", size, got)
		}
	}
}
