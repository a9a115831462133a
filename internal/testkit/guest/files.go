package guest

import (
	"os"
	"path/filepath"
	"testing"

	"lockspy/internal/testkit/fixture"
)

const (
	crossCC        = "aarch64-linux-gnu-gcc"
	crossCXX       = "aarch64-linux-gnu-g++"
	crossLibraries = "/usr/aarch64-linux-gnu/lib"
)

var scripts = fixture.Path("../internal/testkit/guest/scripts")

// makeRoot fills the folder that becomes the guest's root.
func makeRoot(t testing.TB, prepared string) string {
	t.Helper()
	root := filepath.Join(t.TempDir(), "root")
	check(t, os.CopyFS(root+"/bin", os.DirFS(scripts)))
	for _, mountPoint := range []string{"/dev", "/proc", "/sys", "/tmp", "/usr"} {
		check(t, os.Mkdir(root+mountPoint, 0o755))
	}
	copyFile(t, prepared+"/busybox", root+"/bin/busybox")
	check(t, os.Symlink("busybox", root+"/bin/sh"))
	for _, library := range []string{
		"ld-linux-aarch64.so.1", "libc.so.6", "libdl.so.2", "libm.so.6", "libpthread.so.0", "libgcc_s.so.1", "libstdc++.so.6",
	} {
		copyFile(t, filepath.Join(crossLibraries, library), root+"/lib/"+library)
	}
	writeFile(t, root+"/etc/passwd", []byte("root:x:0:0::/tmp:/bin/sh\nnobody:x:65534:65534::/tmp:/bin/sh\n"))
	fixture.Run(t, "env", "GOARCH=arm64", "go", "build", "-o", root+"/bin/lockspy", "lockspy/cmd/lockspy")
	return root
}

// makeInitrd packs what the kernel needs to mount that root.
func makeInitrd(t testing.TB, prepared string) string {
	t.Helper()
	folder := t.TempDir()
	fixture.Run(t, "sh", "-ec", `cd "$0"; cp "$1"/busybox "$1"/*.ko "$2"/init .; ls busybox init *.ko | cpio -o -H newc >initrd`,
		folder, prepared, scripts)
	return folder + "/initrd"
}

func copyFile(t testing.TB, from, to string) {
	t.Helper()
	writeFile(t, to, readFile(t, from))
}

func readFile(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	check(t, err)
	return data
}

func writeFile(t testing.TB, path string, data []byte) {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(path), 0o755))
	check(t, os.WriteFile(path, data, 0o755))
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
