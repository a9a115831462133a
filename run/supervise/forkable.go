package supervise

import (
	"debug/elf"
	"os"
	"slices"
	"strings"
)

// hasOnlySystemLibraries reports whether all that runs before the program's own constructors is glibc and the
// compiler's runtime. Those leave nothing behind that two copies of the process would share.
func (c *Command) hasOnlySystemLibraries() bool {
	if _, err := os.Stat("/etc/ld.so.preload"); err == nil || slices.ContainsFunc(c.inherited.Environment, altersLoading) {
		return false
	}
	return c.isELFThat(needsOnlySystemLibraries)
}

func needsOnlySystemLibraries(program *elf.File) bool {
	for _, runsEarly := range []elf.DynTag{elf.DT_PREINIT_ARRAY, elf.DT_AUDIT, elf.DT_DEPAUDIT} {
		if values, err := program.DynValue(runsEarly); err != nil || len(values) > 0 {
			return false
		}
	}
	libraries, _ := program.ImportedLibraries()
	return slices.Contains(libraries, "libc.so.6") && !slices.ContainsFunc(libraries, func(name string) bool {
		stem, _, _ := strings.Cut(name, ".so.")
		return !slices.Contains([]string{"libc", "libm", "libdl", "librt", "libpthread", "libutil", "libatomic", "libgcc_s", "libstdc++", "ld-linux-x86-64", "ld-linux-aarch64"}, stem)
	})
}

func altersLoading(variable string) bool {
	name, value, _ := strings.Cut(variable, "=")
	return strings.HasPrefix(name, "LD_") && value != "" && name != "LD_LIBRARY_PATH" && name != "LD_BIND_NOW"
}
