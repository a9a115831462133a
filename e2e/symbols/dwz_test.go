package symbols

import (
	"debug/elf"
	"encoding/hex"
	"os"
	"path/filepath"
	"testing"

	"lockspy/internal/testkit/fixture"
	"lockspy/model"
	"lockspy/objfile"
)

// sharedFileID returns the ID by which a file names dwz's shared file. It ends either kind of link.
func sharedFileID(t *testing.T, path, section string) string {
	file, err := elf.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	link, err := file.Section(section).Data()
	if err != nil {
		t.Fatal(err)
	}
	return hex.EncodeToString(link[len(link)-20:])
}

func checkWithSharedFile(t *testing.T, r *model.Report) {
	t.Helper()
	checkLockNames(t, r, lockPaths)
	if checkCxxFrames(t, r); hasNote(r, "shared file") {
		t.Errorf("the notes are %q", r.Notes)
	}
}

func checkWithoutSharedFile(t *testing.T, r *model.Report) {
	t.Helper()
	checkLockNames(t, r, map[string]string{"plain": "shop::plain", "base": "shop::warehouse+0x8"})
	if !hasNote(r, "shared file") {
		t.Errorf("the notes are %q", r.Notes)
	}
	_, stack := threadNamed(t, r, "plain")
	lines := 0
	for _, frame := range stack {
		if objfile.IsLibc(frame.Module) {
			continue
		}
		if frame.Inlined || frame.Line != 0 && frame.Function == "" {
			t.Errorf("a frame rests on the missing file: %+v", frame)
		}
		lines += frame.Line
	}
	if lines == 0 {
		t.Errorf("the lines are lost: %+v", stack)
	}
}

func TestDebugInfoSharedByDwz(t *testing.T) {
	fixture.Need(t, "dwz")
	fixture.Need(t, "debuginfod-find")
	for section, flag := range map[string]string{".gnu_debugaltlink": "", ".debug_sup": "-5"} {
		t.Run(section, func(t *testing.T) {
			binary := fixture.Build(t, "symbols/names.cc", "-w", "-Wl,--build-id")
			sh(t, binary, `cp $1 twin; dwz `+flag+` -m shared.debug -M "$PWD/shared.debug" $1 twin`)
			checkWithSharedFile(t, look(t, binary))

			shared := filepath.Join(t.TempDir(), "renamed")
			if err := os.Rename(filepath.Join(filepath.Dir(binary), "shared.debug"), shared); err != nil {
				t.Fatal(err)
			}
			checkWithoutSharedFile(t, look(t, binary))
			checkWithSharedFile(t, look(t, binary, "--debug-dir", filepath.Dir(shared)))

			sh(t, binary, `mv $1 $1.debug; strip -o $1 $1.debug`)
			stripped := fixture.Start(t, binary).Settle().Arg()
			files := map[string]string{buildID(t, binary): binary + ".debug"}
			checkWithoutSharedFile(t, snapshotWithServer(t, serving(files), "--debuginfod", stripped).Report(t))
			files[sharedFileID(t, binary+".debug", section)] = shared
			checkWithSharedFile(t, snapshotWithServer(t, serving(files), "--debuginfod", stripped).Report(t))
		})
	}
}
