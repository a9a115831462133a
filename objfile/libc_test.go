package objfile

import (
	"strings"
	"testing"

	"lockspy/snapshot"
)

func TestLibcOf(t *testing.T) {
	for want, names := range map[Libc]string{
		Glibc:  "libc.so.6 libc-2.17.so libpthread.so.0 libpthread-2.28.so ld-linux-aarch64.so.1 ld-2.17.so librt.so.1 libdl-2.17.so",
		Musl:   "ld-musl-x86_64.so.1 libc.musl-aarch64.so.1 libc.so",
		NoLibc: "libc++.so.1 libcap.so.2 libc-client.so libpthread-stubs.so.0 libpthread_workqueue.so librtmp.so.1 libdlt.so.2 ld",
	} {
		for name := range strings.FieldsSeq(names) {
			if got, _ := LibcOf("/lib/" + name); got != want {
				t.Errorf("%s is of flavour %d, want %d", name, got, want)
			}
		}
	}
}

func TestTheLibcOfAProcess(t *testing.T) {
	for names, want := range map[string]Libc{
		"app libc.musl-x86_64.so.1 libc.so.6": Glibc,
		"app libc.so.6 libc.musl-x86_64.so.1": Glibc,
		"app librt.so.1 ld-musl-x86_64.so.1":  Musl,
		"app libpthread-stubs.so.0 libc.so":   Musl,
		"app libdl.so.2":                      NoLibc,
	} {
		var process snapshot.Process
		for name := range strings.FieldsSeq(names) {
			process.Mappings = append(process.Mappings, snapshot.Mapping{Path: "/lib/" + name, Executable: true})
		}
		if got := NewStore(Options{}).Space(&process).Libc(); got != want {
			t.Errorf("%s: flavour %d, want %d", names, got, want)
		}
	}
}
