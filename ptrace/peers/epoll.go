package peers

import (
	"strconv"
	"strings"

	"lockspy/internal/procfs"
	"lockspy/snapshot"
)

// Interests implements snapshot.Kernel. The kernel locks the set while it lists it, so a large one is left alone.
func (*Kernel) Interests(tid, fd int) (watched []snapshot.Watch) {
	const largestTable = 256
	if status, err := procfs.Root.Status(procfs.Path(tid, "status")); err != nil || status.DescriptorSlots > largestTable {
		return nil
	}
	info, _ := procfs.Root.Text(openFile{via: tid, fd: fd}.path("fdinfo"))
	for line := range strings.Lines(info) {
		// tfd: 5 events: 19 data: 5  pos:0 ino:61af sdev:7
		if f := strings.Fields(line); len(f) >= 4 && f[0] == "tfd:" {
			watch := snapshot.Watch{Events: uint32(hexadecimal(f[3]))}
			if watch.FD, _ = strconv.Atoi(f[1]); len(f) > 7 {
				watch.Inode, _ = strconv.ParseUint(strings.TrimPrefix(f[7], "ino:"), 16, 64)
			}
			watched = append(watched, watch)
		}
	}
	return watched
}
