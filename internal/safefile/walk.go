package safefile

import (
	"strings"

	"golang.org/x/sys/unix"
)

// maxLinks is the kernel's own limit on the links in one path.
const maxLinks = 40

// walk does what openat2(RESOLVE_IN_ROOT) does, one name at a time. The kernel is
// never shown ".." and never follows a link, so no rename can lead it out of root.
func walk(root int, path string) (int, error) {
	trail := []int{root} // the directories from root down to where the walk stands
	backTo := func(depth int) {
		for _, fd := range trail[depth:] {
			_ = unix.Close(fd)
		}
		trail = trail[:depth]
	}
	defer backTo(1)

	target := make([]byte, unix.PathMax)
	for links := 0; path != ""; {
		var name string
		name, path, _ = strings.Cut(path, "/")
		switch name {
		case "", ".":
			continue
		case "..":
			backTo(max(1, len(trail)-1))
			continue
		}
		fd, err := unix.Openat(trail[len(trail)-1], name, locate|unix.O_NOFOLLOW, 0)
		if err != nil {
			return -1, err
		}
		n, err := unix.Readlinkat(fd, "", target)
		if err != nil { // not a link
			trail = append(trail, fd)
			continue
		}
		_ = unix.Close(fd)
		if links++; links > maxLinks {
			return -1, unix.ELOOP
		}
		if path = string(target[:n]) + "/" + path; path[0] == '/' {
			backTo(1)
		}
	}
	return unix.FcntlInt(uintptr(trail[len(trail)-1]), unix.F_DUPFD_CLOEXEC, 0)
}
