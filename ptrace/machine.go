package ptrace

import (
	"os"
	"strings"

	"lockspy/internal/procfs"
	"lockspy/model"
)

// Machine implements snapshot.Host. A PID means one process for the length of a boot, in one PID namespace.
func (*Host) Machine() model.Machine {
	name, _ := os.Hostname()
	boot, _ := procfs.Root.Text("/proc/sys/kernel/random/boot_id")
	namespace, _ := procfs.Root.Link("/proc/self/ns/pid")
	return model.Machine{Name: name, ID: strings.TrimSpace(boot) + "/" + strings.Trim(namespace, "pid:[]")}
}
