// Package guest gives a test an arm64 machine of its own, emulated by QEMU, with pointer
// authentication and Yama. The test is root there and may change any system-wide setting.
//
//	g := guest.Boot(t)
//	pid := g.Start(t, g.Build(t, "mutex/ring.c"))
//	result := g.Sh(t, "settle "+pid+"; lockspy snapshot "+pid)
//
// The guest has busybox, glibc, libstdc++, lockspy, the user "nobody", and the commands in scripts/.
package guest

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"lockspy/internal/testkit/fixture"
)

// patience bounds the boot and each script. Emulation on a busy host is slow.
const patience = 5 * time.Minute

// Guest is a running machine. It runs one script at a time and ends with the test that booted it.
type Guest struct {
	// Root is the host's folder that is the guest's "/", all but /dev, /proc, /sys, /tmp and /usr.
	// The guest caches it: the host may add files while it runs, but not change them.
	Root string

	keyboard io.Writer
	screen   *os.File
	lines    *bufio.Reader
	jobs     int
}

// Boot starts a guest, which takes some seconds: let subtests share one.
func Boot(t testing.TB) *Guest {
	t.Helper()
	fixture.Need(t, "qemu-system-aarch64", "cpio", crossCC, crossCXX)
	prepared := fixture.Prepared(t, "guest-arm64")
	g := &Guest{Root: makeRoot(t, prepared)}
	qemu := exec.Command("qemu-system-aarch64",
		"-M", "virt", "-cpu", "max,pauth-impdef=on,sve=off", "-smp", "2", "-m", "1024",
		"-display", "none", "-monitor", "none", "-serial", "stdio", "-nic", "none", "-no-reboot",
		"-fsdev", "local,id=root,security_model=none,path="+strings.ReplaceAll(g.Root, ",", ",,"),
		"-device", "virtio-9p-device,fsdev=root,mount_tag=root",
		"-kernel", filepath.Join(prepared, "vmlinuz"), "-initrd", makeInitrd(t, prepared),
		"-append", "console=ttyAMA0 quiet panic=-1 cryptomgr.notests")
	qemu.Stderr = os.Stderr
	qemu.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	keyboard, err := qemu.StdinPipe()
	check(t, err)
	screen, err := qemu.StdoutPipe()
	check(t, err)
	check(t, qemu.Start())
	t.Cleanup(func() {
		_ = qemu.Process.Kill()
		_ = qemu.Wait()
	})
	g.keyboard, g.screen, g.lines = keyboard, screen.(*os.File), bufio.NewReader(screen)
	g.status(t, "boot")
	return g
}

// Build is fixture.Build for the guest, with pointer authentication. It returns a path in the guest.
func (g *Guest) Build(t testing.TB, source string, flags ...string) string {
	t.Helper()
	compiler := crossCC
	if filepath.Ext(source) == ".cc" {
		compiler = crossCXX
	}
	return g.Add(t, fixture.BuildWith(t, compiler, source, append([]string{"-mbranch-protection=standard"}, flags...)...))
}

// Add copies a file of the host into a new folder of the guest, and returns its path there.
func (g *Guest) Add(t testing.TB, file string) string {
	t.Helper()
	path := filepath.Join(g.newJob(), filepath.Base(file))
	copyFile(t, file, g.Root+path)
	return path
}

// Sh runs a shell script as root, in /tmp.
func (g *Guest) Sh(t testing.TB, script string) fixture.Result {
	t.Helper()
	job := g.newJob() + "/script"
	writeFile(t, g.Root+job, []byte(script))
	_, err := fmt.Fprintln(g.keyboard, job)
	check(t, err)
	status := g.status(t, script)
	return fixture.Result{Stdout: string(readFile(t, g.Root+job+".out")), Stderr: string(readFile(t, g.Root+job+".err")), Status: status}
}

// Run is Sh for a script in which every command must succeed. It returns the output, trimmed.
func (g *Guest) Run(t testing.TB, script string) string {
	t.Helper()
	result := g.Sh(t, "set -e\n"+script)
	if result.Status != 0 {
		t.Fatalf("%s: exit status %d\n%s%s", script, result.Status, result.Stdout, result.Stderr)
	}
	return strings.TrimSpace(result.Stdout)
}

// Start runs a command line and returns its PID once it has printed "ready".
// Its process group ends with the test.
func (g *Guest) Start(t testing.TB, command string) string {
	t.Helper()
	pid := g.Run(t, "start "+command)
	t.Cleanup(func() { g.Sh(t, "kill -KILL -"+pid) })
	return pid
}

func (g *Guest) newJob() string {
	g.jobs++
	return "/jobs/" + strconv.Itoa(g.jobs)
}

// status reads the console until the guest reports an exit status.
func (g *Guest) status(t testing.TB, what string) int {
	t.Helper()
	_ = g.screen.SetReadDeadline(time.Now().Add(patience))
	var console strings.Builder
	for {
		line, err := g.lines.ReadString('\n')
		console.WriteString(line)
		if err != nil {
			t.Fatalf("the guest did not finish %q: %v\n%s", what, err, &console)
		}
		if _, number, found := strings.Cut(line, "@status "); found {
			var status int
			_, err := fmt.Sscan(number, &status)
			check(t, err)
			return status
		}
	}
}
