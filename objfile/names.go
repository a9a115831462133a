package objfile

import (
	"strings"

	"github.com/ianlancetaylor/demangle"
)

// shortName turns a symbol into the qualified name in the source, without
// parameters, template arguments or a compiler's suffixes.
func shortName(raw string) string {
	name := demangle.Filter(raw, demangle.NoParams, demangle.NoTemplateParams, demangle.NoEnclosingParams, demangle.NoClones)
	if name == raw {
		for _, suffix := range []string{".isra", ".cold", ".constprop", ".part", ".lto_priv", ".llvm"} {
			name, _, _ = strings.Cut(name, suffix)
		}
	}
	return name
}
