package symbols

import (
	"slices"
	"strings"
	"testing"

	"lockspy/internal/testkit/fixture"
	"lockspy/model"
)

func checkLockNames(t *testing.T, r *model.Report, want map[string]string) {
	t.Helper()
	for name, lock := range want {
		thread, _ := threadNamed(t, r, name)
		if thread.Wait == nil {
			t.Fatalf("%s waits for nothing", name)
		}
		got := r.Resources[slices.IndexFunc(r.Resources, func(r model.Resource) bool { return r.ID == thread.Wait.Resource })].Name
		if got != lock {
			t.Errorf("%s waits for %s, want %s", name, got, lock)
		}
	}
}

var lockPaths = map[string]string{
	"plain":  "shop::plain",
	"base":   "shop::warehouse.guard",
	"grid":   "shop::warehouse.grid[1][2].lock",
	"stripe": "shop::warehouse.stripes[3]",
	"union":  "shop::warehouse.either.locked.lock",
	"local":  "main::local[1]",
}

func checkCxxFrames(t *testing.T, r *model.Report) {
	t.Helper()
	_, stack := threadNamed(t, r, "plain")
	var own []string
	for _, frame := range stack {
		if !frame.Runtime {
			own = append(own, frame.Function)
		}
	}
	if len(own) != 3 || own[0] != "shop::Warehouse::reserve" || own[1] != "(anonymous namespace)::Clerk::serve" || !strings.HasPrefix(own[2], "block::") {
		t.Errorf("the program's own frames are %q", own)
	}
}

func TestCxxNames(t *testing.T) {
	for _, build := range []string{"c++", "c++ -O0 -gdwarf-4", "c++ -flto", "c++ -static", "clang++-14", "clang++-14 -gdwarf-4"} {
		t.Run(build, func(t *testing.T) {
			argv := strings.Fields(build)
			r := look(t, fixture.BuildWith(t, argv[0], "symbols/names.cc", append(argv[1:], "-std=c++17", "-w")...))
			checkLockNames(t, r, lockPaths)
			checkCxxFrames(t, r)
		})
	}
}

func TestLocksWithoutDebugInfo(t *testing.T) {
	r := look(t, fixture.Build(t, "symbols/names.cc", "-g0", "-w"))
	checkLockNames(t, r, map[string]string{"plain": "shop::plain", "base": "shop::warehouse+0x8"})
}
