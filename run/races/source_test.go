package races

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"lockspy/corefile"
	"lockspy/internal/safefile"
)

func TestAtomicStatements(t *testing.T) {
	dir := t.TempDir()
	const header = "#define GET(x) \\\n  INNER(x)\n#define INNER(x) __atomic_load_n(&x, 2)\n#define LOOP(x) LOOP(x)\n"
	const source = `#include "sync/flags.h"
a = GET(b);
a = LOOP(b);
not_atomic = 1; // atomic_store(&a, 1)
puts("atomic_load(&a)"); /* __sync_synchronize()
*/ a++;
a = atomic_load_explicit(
    &b, memory_order_acquire);
if (atomic_load(&b))
    a++;
job->state = 1;
*cursor = 1;
cursor = 0;
`
	if err := os.MkdirAll(filepath.Join(dir, "lib/sync"), 0o700); err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{"lib/sync/flags.h": header, "main.c": source} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	root, err := safefile.OpenRoot(dir)
	if err != nil {
		t.Fatal(err)
	}
	defer root.Close()

	sources := NewSources(corefile.FilesIn(root))
	u := &unit{sources.macros("/main.c", []string{"/lib/sync/types.h"}), map[string]bool{"state": true, "*cursor": true}}
	natureOf := func(file string, line int) Nature { return u.natureOf(statementAt(sources.read(file), line)) }
	var atomic []int
	for line := 2; line <= 13; line++ {
		if natureOf("/main.c", line) == Atomic {
			atomic = append(atomic, line)
		}
	}
	if want := []int{2, 7, 8, 9, 11, 12}; !slices.Equal(atomic, want) {
		t.Errorf("lines %v are atomic, want %v", atomic, want)
	}
	if natureOf("/absent.c", 1) != Unknown || natureOf("/main.c", 99) != Unknown {
		t.Error("a line that is not there has a nature")
	}
}
