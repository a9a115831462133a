// Package symbols tests stacks, lines and the names of locks through the command.
package symbols

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"lockspy/internal/testkit/fixture"
	"lockspy/internal/testkit/guest"
	"lockspy/model"
)

const deepFrames = 12001

// wantedStacks are the program's own frames in stacks.c, by thread.
var wantedStacks = map[string]string{
	"stacks":    "on_rest main",
	"plain":     "on_rest on_inlined on_plain",
	"locker":    "on_lock on_locker",
	"dirty":     "on_alloca on_dirty",
	"switcher":  "on_switch on_switcher",
	"signalled": "on_rest on_handler SIGNAL on_raise on_signalled",
	"alternate": "on_rest on_handler SIGNAL on_raise on_alternate",
	"sorter":    "on_rest on_compare on_sorter",
	"deep":      "on_rest " + strings.Repeat("on_descent ", deepFrames) + "on_deep",
	"generator": "on_rest on_generator",
}

func look(t *testing.T, binary string, flags ...string) *model.Report {
	t.Helper()
	return fixture.SnapshotWithoutBPF(t, append(flags, fixture.Start(t, binary).Settle().Arg())...)
}

func threadNamed(t *testing.T, r *model.Report, name string) (model.Actor, model.Stack) {
	t.Helper()
	i := slices.IndexFunc(r.Threads, func(thread model.Actor) bool { return thread.Name == name })
	if i < 0 {
		t.Fatalf("no thread is named %s", name)
	}
	return r.Threads[i], r.Stacks[r.Threads[i].Stack]
}

// ownFrames lists a fixture's own functions on a stack, and says whether any was guessed.
func ownFrames(stack model.Stack) (names string, guessed bool) {
	var own []string
	for _, frame := range stack {
		if frame.Signal {
			own = append(own, "SIGNAL")
		} else if strings.HasPrefix(frame.Function, "on_") || strings.HasPrefix(frame.Function, "stale_") || frame.Function == "main" {
			own, guessed = append(own, frame.Function), guessed || frame.Guessed
		}
	}
	return strings.Join(own, " "), guessed
}

// checkStacks wants every stack of stacks.c right, and all but those of mayGuess found without a guess.
func checkStacks(t *testing.T, r *model.Report, mayGuess ...string) {
	t.Helper()
	for name, want := range wantedStacks {
		thread, stack := threadNamed(t, r, name)
		got, guessed := ownFrames(stack)
		if got != want || thread.Gap != "" || guessed && !slices.Contains(mayGuess, name) {
			t.Errorf("%s: got %.200q, guessed %v, gap %q; want %.200q\n%+v", name, got, guessed, thread.Gap, want, stack[:min(len(stack), 8)])
		}
	}
}

// checkLines wants the lines that stacks.c marks.
func checkLines(t *testing.T, r *model.Report) {
	t.Helper()
	path := fixture.Path("symbols/stacks.c")
	source, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	_, stack := threadNamed(t, r, "plain")
	for _, name := range []string{"rest", "inlined", "plain"} {
		before, _, _ := strings.Cut(string(source), "// line: "+name)
		line := 1 + strings.Count(before, "\n")
		if !slices.ContainsFunc(stack, func(f model.Frame) bool {
			return f.Function == "on_"+name && f.File == path && f.Line == line && f.Inlined == (name == "inlined") && !f.Runtime
		}) {
			t.Errorf("no frame on_%s at %s:%d in %+v", name, path, line, stack)
		}
	}
}

func TestStacksWithoutAStop(t *testing.T) {
	for _, build := range []string{
		"cc", "cc -O0", "cc -fno-omit-frame-pointer -fcf-protection=full", "cc -static", "cc -no-pie -gdwarf-4", "cc -gdwarf-2",
		"cc -gdwarf64", "cc -flto", "cc -ffunction-sections -Wl,--gc-sections", "cc -gz", "cc -gz=zlib-gnu",
		"cc -fno-asynchronous-unwind-tables",
		"clang-14", "clang-14 -O0 -gdwarf-4", "clang-14 -fuse-ld=lld-14 -fno-omit-frame-pointer -ffunction-sections",
		"musl-gcc", "musl-gcc -O0", "musl-gcc -static",
	} {
		t.Run(build, func(t *testing.T) {
			argv := strings.Fields(build)
			r := look(t, fixture.BuildWith(t, argv[0], "symbols/stacks.c", argv[1:]...), "--no-stop")
			checkStacks(t, r, "dirty", "generator")
			checkLines(t, r)
		})
	}
}

func TestStacksWithoutAnyTable(t *testing.T) {
	for _, compiler := range []string{"cc", "musl-gcc"} {
		t.Run(compiler, func(t *testing.T) {
			binary := fixture.BuildWith(t, compiler, "symbols/stacks.c", "-g0", "-fno-asynchronous-unwind-tables", "-Dinline=", "-Dalways_inline=noinline", "-w")
			checkStacks(t, look(t, binary, "--no-stop"), "dirty", "generator")
		})
	}
}

func TestStacksInACore(t *testing.T) {
	for _, compiler := range []string{"cc", "musl-gcc"} {
		t.Run(compiler, func(t *testing.T) {
			process := fixture.Start(t, fixture.BuildWith(t, compiler, "symbols/stacks.c")).Settle()
			live := fixture.Snapshot(t, "--no-stop", process.Arg())
			core := fixture.Snapshot(t, fixture.Gcore(t, process.PID))
			for i := range core.Threads {
				core.Threads[i].Name = live.Threads[i].Name // a core may not have them
			}
			checkStacks(t, core, "generator")
		})
	}
}

func TestStacksOnARM64(t *testing.T) {
	g := guest.Boot(t)
	for _, flags := range []string{"-O2", "-O0", "-static", "-fomit-frame-pointer"} {
		t.Run(flags, func(t *testing.T) {
			pid := g.Start(t, g.Build(t, "symbols/stacks.c", flags))
			r := g.Sh(t, "settle "+pid+"; LOCKSPY_NO_BPF=1 lockspy snapshot --no-stop --timeout 60 --format json "+pid).Report(t)
			checkStacks(t, r, "dirty", "generator", "locker")
			checkLines(t, r)
		})
	}
}

func TestGoFramesBeneathC(t *testing.T) {
	for _, link := range []string{"-ldflags=", "-ldflags=-s -w"} {
		t.Run(link, func(t *testing.T) {
			binary := filepath.Join(t.TempDir(), "cgo")
			fixture.Run(t, "env", "CGO_ENABLED=1", "go", "build", link, "-o", binary, fixture.Path("symbols/cgo/main.go"))
			process := fixture.Start(t, binary)
			var thread model.Actor
			var stack model.Stack
			fixture.Until(t, "the thread rests", func() bool {
				thread, stack = threadNamed(t, fixture.SnapshotWithoutBPF(t, "--no-stop", process.Arg()), "caller")
				return len(stack) > 0 && strings.Contains(stack[0].Function, "pause")
			})
			i := slices.IndexFunc(stack, func(f model.Frame) bool { return f.Function == "main.callC" })
			if i < 0 || stack[i].Line != 16 || stack[i].Runtime || thread.Gap != "" {
				t.Errorf("want main.callC at line 16; got gap %q and %+v", thread.Gap, stack)
			}
		})
	}
}
