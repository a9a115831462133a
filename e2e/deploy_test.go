package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"lockspy/internal/testkit/fixture"
)

// systemCalls expands the names of systemd's groups. It spells each call as both unix.SYS_PIDFD_OPEN and unix.PidfdOpen reduce to.
func systemCalls(t *testing.T, names ...string) (calls []string) {
	t.Helper()
	for _, name := range names {
		if !strings.HasPrefix(name, "@") {
			calls = append(calls, bare(name))
			continue
		}
		for _, member := range regexp.MustCompile(`(?m)^ +(@?[\w-]+)$`).FindAllStringSubmatch(fixture.Run(t, "systemd-analyze", "syscall-filter", name), -1) {
			calls = append(calls, systemCalls(t, member[1])...)
		}
	}
	return calls
}

func bare(name string) string { return strings.ToLower(strings.ReplaceAll(name, "_", "")) }

func TestUnitAllowsEverySystemCall(t *testing.T) {
	unit, err := os.ReadFile("../deploy/lockspy-watch.service")
	if err != nil {
		t.Fatal(err)
	}
	var allowed []string
	for _, filter := range regexp.MustCompile(`(?m)^SystemCallFilter=(.*)`).FindAllSubmatch(unit, -1) {
		allowed = append(allowed, systemCalls(t, strings.Fields(string(filter[1]))...)...)
	}
	known, used := systemCalls(t, "@known"), regexp.MustCompile(`\b(?:unix|syscall)\.(?:SYS_(\w+)|(\w+)\()`)
	made := map[string]bool{}
	const ownFiles = `{{if and .Module .Module.Main}}{{range .GoFiles}}{{$.Dir}}/{{.}}{{"\n"}}{{end}}{{end}}`
	for path := range strings.Lines(fixture.Run(t, "go", "list", "-deps", "-f", ownFiles, "lockspy/cmd/lockspy")) {
		source, err := os.ReadFile(strings.TrimSpace(path))
		if err != nil {
			t.Fatal(err)
		}
		for _, use := range used.FindAllStringSubmatch(string(source), -1) {
			if call := bare(use[1] + use[2]); call != "syscall" && slices.Contains(known, call) {
				if made[call] = true; !slices.Contains(allowed, call) && call != "bpf" { // see the next test
					t.Errorf("the unit refuses %s in %s", use[0], path)
				}
			}
		}
	}
	if !made["pidfdgetfd"] || !made["kcmp"] {
		t.Errorf("the search misses calls; it found %v", made)
	}
}

// So the unit need not allow it.
func TestBPFIsNotTriedUnderAFilter(t *testing.T) {
	fixture.NeedRoot(t)
	crowd := fixture.Start(t, fixture.Build(t, "harm/restless.c"), "crowd").Settle()
	triesBPF := func(wrapper ...string) bool {
		look := slices.Concat(wrapper, []string{fixture.Lockspy(t)}, snapshotArgs, []string{crowd.Arg()})
		return strings.Contains(fixture.Run(t, append([]string{"strace", "-f", "-e", "trace=bpf"}, look...)...), "bpf(")
	}
	if free, filtered := triesBPF(), triesBPF(fixture.Build(t, "peers/refuse.c"), strconv.Itoa(unix.SYS_REBOOT)); !free || filtered {
		t.Errorf("it is tried without a filter: %t, and under one: %t", free, filtered)
	}
}

func TestOnlyRemovalStopsTheUnit(t *testing.T) {
	fixture.NeedRoot(t)
	dir := t.TempDir()
	fixture.WriteProgram(t, filepath.Join(dir, "systemctl"), []byte("#!/bin/sh\necho \"$@\"\n"))
	const booted = `mount -t tmpfs none /run && mkdir -p /run/systemd/system && PATH=$0 exec "$@"`
	for reason, stops := range map[string]bool{"remove": true, "0": true, "upgrade": false, "failed-upgrade": false, "1": false} {
		got := fixture.Run(t, "unshare", "-m", "sh", "-c", booted, dir, fixture.Path("../packaging/preremove"), reason)
		if strings.Contains(got, "stop lockspy-watch") != stops || strings.Contains(got, "disable lockspy-watch") != stops {
			t.Errorf("%s: systemctl was given %q", reason, got)
		}
	}
}
