package safefile

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
)

func TestPathsStayInsideTheRoot(t *testing.T) {
	outside := t.TempDir()
	inside := filepath.Join(outside, "root")
	err := errors.Join(
		os.MkdirAll(inside+"/usr/lib", 0o700),
		os.WriteFile(outside+"/secret", []byte("outside"), 0o600),
		os.WriteFile(inside+"/usr/lib/libc", []byte("inside"), 0o600),
		os.WriteFile(inside+"/empty", nil, 0o600),
		os.Symlink("/usr/lib", inside+"/lib"),
		os.Symlink("../../../lib/libc", inside+"/usr/lib/relative"),
		os.Symlink(outside+"/secret", inside+"/absolute"),
		os.Symlink("../secret", inside+"/up"),
		os.Symlink("loop", inside+"/loop"),
		unix.Mkfifo(inside+"/fifo", 0o600),
	)
	if err != nil {
		t.Fatal(err)
	}
	root, err := OpenRoot(inside)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = root.Close() }()

	for way, open := range map[string]func(string) (*os.File, error){
		"openat2": func(path string) (*os.File, error) { return OpenIn(root, path) },
		"walk": func(path string) (*os.File, error) {
			located, err := walk(int(root.Fd()), path)
			return reopen(path, located, err)
		},
	} {
		for path, want := range map[string]error{
			"/usr/lib/libc":     nil,
			"/lib/libc":         nil,
			"lib/relative":      nil,
			"/../../lib/./libc": nil,
			"/lib/../lib/libc":  nil,
			"/../secret":        fs.ErrNotExist,
			"/absolute":         fs.ErrNotExist,
			"/up":               fs.ErrNotExist,
			"/loop":             unix.ELOOP,
			"/fifo":             ErrNotRegular,
			"/empty":            ErrNotRegular,
			"/usr":              ErrNotRegular,
		} {
			file, err := open(path)
			if !errors.Is(err, want) {
				t.Errorf("%s of %s: got %v, want %v", way, path, err, want)
			}
			if err == nil {
				if text, _ := io.ReadAll(file); string(text) != "inside" {
					t.Errorf("%s of %s: read %q", way, path, text)
				}
				_ = file.Close()
			}
		}
	}
}

func TestOpenFollowsProcLinksButRefusesDevices(t *testing.T) {
	file, err := Open("/proc/self/exe")
	if err != nil {
		t.Fatal(err)
	}
	_ = file.Close()
	if _, err := Open(os.DevNull); !errors.Is(err, ErrNotRegular) {
		t.Errorf("a device: got %v", err)
	}
}
