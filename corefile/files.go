package corefile

import (
	"os"

	"lockspy/internal/safefile"
	"lockspy/snapshot"
)

// FilesIn opens files by their paths under a directory from safefile.OpenRoot.
func FilesIn(root *os.File) snapshot.Files { return rooted{root} }

// rooted opens the files of a dumped process, which are known by path alone.
type rooted struct{ root *os.File }

func (r rooted) Open(path string) (*os.File, error) { return safefile.OpenIn(r.root, path) }

func (r rooted) OpenMapped(m *snapshot.Mapping) (*os.File, error) { return r.Open(m.Path) }
