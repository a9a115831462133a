package symbols

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"lockspy/internal/testkit/fixture"
	"lockspy/model"
)

// sh runs a script in the folder of a binary, whose name is $1.
func sh(t *testing.T, binary, script string) {
	t.Helper()
	fixture.Run(t, "sh", "-ec", `cd "$0"; `+script, filepath.Dir(binary), filepath.Base(binary))
}

const split = `objcopy --only-keep-debug $1 $1.debug; strip $1; `

func hasNote(r *model.Report, part string) bool {
	return slices.ContainsFunc(r.Sentences(), func(note string) bool { return strings.Contains(note, part) })
}

func checkUnnamed(t *testing.T, r *model.Report) {
	t.Helper()
	_, stack := threadNamed(t, r, "plain")
	own := slices.DeleteFunc(slices.Clone(stack), func(f model.Frame) bool { return f.Runtime })
	if len(own) != 2 || slices.ContainsFunc(own, func(f model.Frame) bool { return f.Function != "" || f.Offset == 0 }) {
		t.Errorf("want two frames with offsets and no names, got %+v", own)
	}
}

func TestSeparateDebugFiles(t *testing.T) {
	const tree = `id=$(readelf -n $1 | sed -n 's/.*Build ID: \(..\)/\1\//p'); mkdir -p dir/.build-id/${id%/*}; `
	for name, c := range map[string]struct{ link, script string }{
		"link":             {"--build-id", split + `objcopy --add-gnu-debuglink=$1.debug $1`},
		"link by checksum": {"--build-id=none", split + `objcopy --add-gnu-debuglink=$1.debug $1; mkdir .debug; mv $1.debug .debug`},
		"build-id tree":    {"--build-id", split + tree + `mv $1.debug dir/.build-id/$id.debug`},
		"plain folder":     {"--build-id", `mkdir -p dir/v2; cp $1 dir/v2/renamed; strip $1; cp $1 dir/stripped`},
		"zstd":             {"--build-id", `objcopy --compress-debug-sections=zstd $1`},
	} {
		t.Run(name, func(t *testing.T) {
			binary := fixture.Build(t, "symbols/stacks.c", "-Wl,"+c.link)
			sh(t, binary, "mkdir dir; "+c.script)
			var flags []string
			if strings.Contains(c.script, "dir/") {
				flags = []string{"--debug-dir", filepath.Join(filepath.Dir(binary), "dir")}
			}
			checkLines(t, look(t, binary, flags...))
		})
	}
}

func TestAnotherBuildsDebugFileIsRefused(t *testing.T) {
	for _, link := range []string{"-Wl,--build-id", "-Wl,--build-id=none"} {
		binary, other := fixture.Build(t, "symbols/stacks.c", link), fixture.Build(t, "symbols/stacks.c", link, "-O0")
		sh(t, binary, split+`objcopy --add-gnu-debuglink=$1.debug $1; objcopy --only-keep-debug `+other+` $1.debug`)
		r := look(t, binary)
		if checkUnnamed(t, r); !hasNote(r, "another build") {
			t.Errorf("%s: the notes are %q", link, r.Notes)
		}
	}
}

func TestMiniDebugInfo(t *testing.T) {
	fixture.Need(t, "xz")
	binary := fixture.Build(t, "symbols/stacks.c")
	sh(t, binary, split+`strip -g $1.debug; xz $1.debug; objcopy --add-section .gnu_debugdata=$1.debug.xz $1`)
	_, stack := threadNamed(t, look(t, binary), "plain")
	if got, _ := ownFrames(stack); got != "on_rest on_plain" {
		t.Errorf("got %q", got)
	}
}

// savedFromStripped returns the saved report of a stripped names.cc, and its debug file.
func savedFromStripped(t *testing.T) (saved, debugFile string) {
	binary := fixture.Build(t, "symbols/names.cc", "-w", "-Wl,--build-id")
	sh(t, binary, split)
	saved = filepath.Join(t.TempDir(), "hang.json")
	fixture.Run(t, fixture.Lockspy(t), "snapshot", "--format", "json", "--output", saved, fixture.Start(t, binary).Settle().Arg())
	return saved, binary + ".debug"
}

func TestSymbolsLater(t *testing.T) {
	saved, debugFile := savedFromStripped(t)
	r := fixture.Snapshot(t, "--debug-dir", filepath.Dir(debugFile), saved)
	checkLockNames(t, r, lockPaths)
	checkCxxFrames(t, r)
	if r := fixture.Snapshot(t, "--debug-dir", t.TempDir(), saved); !hasNote(r, "build ID") {
		t.Errorf("with an empty folder the notes are %q", r.Notes)
	}
}

func buildID(t *testing.T, file string) string {
	_, id, _ := strings.Cut(fixture.Run(t, "readelf", "-n", file), "Build ID: ")
	return strings.Fields(id)[0]
}

// serving answers as a debuginfod server that has these files, by their build IDs.
func serving(files map[string]string) http.HandlerFunc {
	mux := http.NewServeMux()
	for id, file := range files {
		mux.HandleFunc("/buildid/"+id+"/debuginfo", func(w http.ResponseWriter, r *http.Request) { http.ServeFile(w, r, file) })
	}
	return mux.ServeHTTP
}

func snapshotWithServer(t *testing.T, serve http.HandlerFunc, args ...string) fixture.Result {
	server := httptest.NewServer(serve)
	defer server.Close()
	t.Setenv("DEBUGINFOD_URLS", server.URL)
	t.Setenv("DEBUGINFOD_CACHE_PATH", t.TempDir())
	t.Setenv("no_proxy", "*")
	return fixture.Exec(t, append([]string{fixture.Lockspy(t), "snapshot", "--format", "json"}, args...)...)
}

func TestDebuginfod(t *testing.T) {
	fixture.Need(t, "debuginfod-find")
	saved, debugFile := savedFromStripped(t)
	ask := func(t *testing.T, serve http.HandlerFunc, flags ...string) fixture.Result {
		return snapshotWithServer(t, serve, append(flags, saved)...)
	}
	t.Run("serves", func(t *testing.T) {
		result := ask(t, serving(map[string]string{buildID(t, debugFile): debugFile}), "--debuginfod")
		if checkCxxFrames(t, result.Report(t)); !strings.Contains(result.Stderr, "names") {
			t.Errorf("no progress in %q", result.Stderr)
		}
	})
	t.Run("stalls", func(t *testing.T) {
		result := ask(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }, "--debuginfod", "--timeout", "2s")
		if r := result.Report(t); !hasNote(r, "time ran out") {
			t.Errorf("the notes are %q", r.Notes)
		}
	})
	t.Run("is not asked without the flag", func(t *testing.T) {
		ask(t, func(http.ResponseWriter, *http.Request) { t.Error("the server was asked") }).Report(t)
	})
}

func TestDeletedLibrary(t *testing.T) {
	library := fixture.Build(t, "symbols/plugin.c", "-DLIBRARY", "-shared", "-fPIC")
	process := fixture.Start(t, fixture.Build(t, "symbols/plugin.c", "-ldl"), library).Settle()
	if err := os.Remove(library); err != nil {
		t.Fatal(err)
	}
	r := fixture.Snapshot(t, process.Arg())
	// Only root may open a deleted file through /proc. Others get its exported names from memory.
	if got, guessed := ownFrames(r.Stacks[0]); !strings.HasSuffix(got, "on_exported main") || guessed {
		t.Errorf("got %q, guessed %v", got, guessed)
	}
}
