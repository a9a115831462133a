package races

import (
	"path"
	"slices"
	"strings"

	"lockspy/internal/list"
)

// macros reads the macros of a file and of its headers. The compiler's include path
// is not known, so those are looked for near the files that the debug info names.
func (s *Sources) macros(file string, others []string) map[string][]string {
	const mostFiles = 2000
	others = list.Filter(others, func(name string) bool { return name != "" && !strings.Contains(name, "/include/c++/") })
	macros, files := map[string][]string{}, list.Distinct(append([]string{file}, others...))
	var folders []string
	for _, name := range files {
		for _, near := range []string{".", "include", "..", "../include", "../.."} {
			folders = append(folders, path.Join(path.Dir(name), near))
		}
	}
	folders = list.Distinct(append(folders, "/usr/local/include", "/usr/include"))
	for i := 0; i < len(files) && i < mostFiles; i++ {
		name := ""
		for _, line := range s.read(files[i]) {
			directive, isDirective := strings.CutPrefix(strings.TrimSpace(line), "#")
			if !isDirective && name == "" {
				continue
			}
			tokens := tokensOf(directive)
			if name == "" && len(tokens) > 1 && tokens[0] == "define" {
				name, tokens = tokens[1], tokens[2:]
			}
			if name != "" {
				macros[name] = append(macros[name], tokens...)
			} else if len(tokens) > 3 && tokens[0] == "include" {
				if header := s.find(strings.Join(tokens[2:len(tokens)-1], ""), path.Dir(files[i]), folders); header != "" && !slices.Contains(files, header) {
					files = append(files, header)
				}
			}
			if !strings.HasSuffix(directive, `\`) {
				name = ""
			}
		}
	}
	return macros
}

func (s *Sources) find(header, first string, folders []string) string {
	for _, folder := range append([]string{first}, folders...) {
		if file := path.Join(folder, header); s.read(file) != nil {
			return file
		}
	}
	return ""
}
