package peers

import (
	"runtime"

	"golang.org/x/sys/unix"

	"lockspy/internal/procfs"
)

// inNamespace calls a function in one of a process's namespaces, or outside it if it may not be entered.
func inNamespace(pid int, name string, kind int, call func(entered bool)) {
	theirs := procfs.Path(pid, "ns/"+name)
	if namespace(theirs) == namespace("/proc/thread-self/ns/"+name) {
		call(true)
		return
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread() // for good, so that the thread ends with its namespace
		fd, err := procfs.Root.OpenFile(theirs)
		if err == nil {
			err = unix.Setns(fd, kind)
			_ = unix.Close(fd)
		}
		call(err == nil)
	}()
	<-done
}

func namespace(link string) string {
	name, _ := procfs.Root.Link(link)
	return name
}
