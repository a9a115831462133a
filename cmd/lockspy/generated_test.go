package main

import (
	"bytes"
	"flag"
	"os"
	"path/filepath"
	"testing"

	"lockspy/internal/testkit/manual"
)

var regenerate = flag.Bool("regenerate", false, "rewrite the files that are made from the command definitions")

func TestGeneratedFiles(t *testing.T) {
	files, err := manual.Files(rootCommand())
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range files {
		path := filepath.Join("..", "..", name)
		if *regenerate {
			if err := os.WriteFile(path, want, 0o644); err != nil {
				t.Fatal(err)
			}
		} else if got, _ := os.ReadFile(path); !bytes.Equal(got, want) {
			t.Errorf("%s is stale; run: make docs", name)
		}
	}
}
