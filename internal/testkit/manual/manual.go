// Package manual turns the command definitions into the reference page, the man page
// and the shell completions. Only a test imports it, so none of it is in the binary.
package manual

import (
	"bytes"
	"embed"
	"path"
	"regexp"
	"strings"
	"text/template"

	"github.com/urfave/cli/v3"
)

//go:embed templates
var templates embed.FS

// Files returns each generated file by its path in the repository.
func Files(root *cli.Command) (map[string][]byte, error) {
	pages, err := template.New("").Funcs(functions).ParseFS(templates, "templates/*")
	if err != nil {
		return nil, err
	}
	files := map[string][]byte{}
	for _, name := range []string{
		"docs/commands.md", "packaging/lockspy.1", "packaging/lockspy.bash", "packaging/lockspy.fish", "packaging/lockspy.zsh",
	} {
		var text bytes.Buffer
		if err := pages.ExecuteTemplate(&text, path.Base(name)+".tmpl", describe(root)); err != nil {
			return nil, err
		}
		files[name] = text.Bytes()
	}
	return files, nil
}

var functions = template.FuncMap{
	"cell": strings.NewReplacer("|", `\|`, "<", "&lt;").Replace,
	"roff": func(text string) string {
		text = strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`).Replace(text)
		return regexp.MustCompile(`(?m)^\.`).ReplaceAllString(text, `\&.`)
	},
	"fish":     strings.NewReplacer(`\`, `\\`, "'", `\'`).Replace,
	"zsh":      strings.NewReplacer("'", `'\''`, "[", `\[`, "]", `\]`, ":", `\:`).Replace,
	"join":     strings.Join,
	"sentence": func(phrase string) string { return strings.ToUpper(phrase[:1]) + phrase[1:] + "." },
}
