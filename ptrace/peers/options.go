package peers

import (
	"strings"

	"golang.org/x/sys/unix"

	"lockspy/internal/procfs"
	"lockspy/snapshot"
)

// SocketTimeout implements snapshot.Kernel.
func (*Kernel) SocketTimeout(d snapshot.Descriptor, write bool) (timed, known bool) {
	option := unix.SO_RCVTIMEO
	if write {
		option = unix.SO_SNDTIMEO
	}
	timeout, known := readOption(fileOf(d), unix.GetsockoptTimeval, unix.SOL_SOCKET, option)
	return known && timeout.Nano() != 0, known
}

// UserTimeout implements snapshot.Kernel.
func (*Kernel) UserTimeout(d snapshot.Descriptor) (timed, known bool) {
	timeout, known := readOption(fileOf(d), unix.GetsockoptInt, unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT)
	return known && timeout != 0, known
}

// connectedBy returns the process that made the other end of a unix socket, or 0.
func (f openFile) connectedBy() int {
	if peer, known := readOption(f, unix.GetsockoptUcred, unix.SOL_SOCKET, unix.SO_PEERCRED); known {
		return int(peer.Pid)
	}
	return 0
}

// readOption reads an option of another process's socket. Only a copy of the descriptor can
// tell, and taking one moves the socket to our traffic class, so that must be the process's own.
func readOption[T any](f openFile, get func(fd, level, option int) (T, error), level, option int) (value T, known bool) {
	if trafficClass(procfs.Path(f.pid, "cgroup")) != trafficClass("/proc/self/cgroup") {
		return value, false
	}
	process, err := unix.PidfdOpen(f.pid, 0)
	if err != nil {
		return value, false
	}
	defer unix.Close(process)
	// That number may be another file by now, or in the leader's table, and closing a copy can flush it.
	if target, _ := procfs.Root.Link(openFile{via: f.pid, fd: f.fd}.path("fd")); target != f.target {
		return value, false
	}
	socket, err := unix.PidfdGetfd(process, f.fd, 0)
	if err != nil {
		return value, false
	}
	defer unix.Close(socket)
	value, err = get(socket, level, option)
	return value, err == nil
}

// trafficClass returns the lines of a cgroup file for version 1's net_cls and net_prio.
func trafficClass(cgroupFile string) (lines string) {
	text, _ := procfs.Root.Text(cgroupFile)
	for line := range strings.Lines(text) {
		if fields := strings.SplitN(line, ":", 3); len(fields) == 3 && strings.Contains(fields[1], "net_") {
			lines += line
		}
	}
	return lines
}
