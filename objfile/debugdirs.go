package objfile

import (
	"io/fs"
	"path/filepath"

	"lockspy/internal/elfheader"
	"lockspy/internal/safefile"
)

// indexed returns the files under the debug directories that have a build ID, whatever their names.
func (s *Store) indexed(buildID string) []string {
	s.indexMu.Lock()
	defer s.indexMu.Unlock()
	if s.index == nil {
		s.index = map[string][]string{}
		for _, dir := range s.options.DebugDirs {
			s.addToIndex(dir)
		}
	}
	return s.index[buildID]
}

func (s *Store) addToIndex(dir string) {
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		dir = resolved
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.IsDir() && entry.Name() == ".git":
			return fs.SkipDir
		case !entry.IsDir():
			if id := buildIDOf(path); id != "" {
				s.index[id] = append(s.index[id], path)
			}
		}
		return nil
	})
}

func buildIDOf(path string) string {
	opened, err := safefile.Open(path)
	if err != nil {
		return ""
	}
	defer opened.Close()
	var magic [len(elfheader.Magic)]byte
	if _, err := opened.ReadAt(magic[:], 0); err != nil || string(magic[:]) != elfheader.Magic {
		return ""
	}
	info, err := opened.Stat()
	if err != nil {
		return ""
	}
	f, err := mapFile(opened, info.Size())
	if err != nil {
		return ""
	}
	defer f.Close()
	return f.buildID
}
