package e2e

import (
	"runtime"
	"testing"

	"lockspy/internal/testkit/fixture"
)

// withGlibc builds against another release of glibc, whose libraries are stripped, and runs with it.
func withGlibc(t *testing.T, version string) build {
	if runtime.GOARCH != "amd64" {
		fixture.Unavailable(t, "the other releases of glibc are for x86-64")
	}
	root := fixture.Prepared(t, "glibc-"+version)
	return build{version, "cc", []string{
		"--sysroot=" + root, "-B" + root + "/usr/lib64", "-L" + root + "/lib64", "-ldl",
		"-DF_OFD_SETLKW=38", // the headers of 2.17 lack it
		"-Wl,--dynamic-linker=" + root + "/lib64/ld-linux-x86-64.so.2", "-Wl,--disable-new-dtags,-rpath," + root + "/lib64",
	}}
}

func TestOtherGlibcReleases(t *testing.T) {
	for _, version := range []string{"2.17", "2.28", "2.39"} {
		t.Run(version, func(t *testing.T) {
			b := withGlibc(t, version)
			b.runAll(t, "locks/mutexes.c", mutexCases)
			b.runAll(t, "locks/waits.c", waitCases)
			b.runAll(t, "locks/processes.c", processCases)
		})
	}
}
