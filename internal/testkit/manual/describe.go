package manual

import (
	"regexp"
	"slices"
	"strings"

	"github.com/urfave/cli/v3"
)

// command is what the templates know of the program or one of its commands.
type command struct {
	Name, Summary, Arguments string
	Description              []block
	Flags                    []flag
	Commands                 []command
	// What its arguments complete to.
	TakesPIDs, TakesFiles, TakesCommand bool
}

// block is a paragraph, or indented lines that are shown as they are.
type block struct {
	Text     string
	Verbatim bool
}

type flag struct {
	Spellings []string // such as --output and -o
	Value     string   // such as FILE; empty for a switch
	Usage     string
	Help      string // Usage and the default
	Choices   []string
	Repeats   bool
}

func describe(c *cli.Command) command {
	mentions := func(words string) bool { return regexp.MustCompile(words).MatchString(c.ArgsUsage) }
	described := command{
		Name: c.Name, Summary: c.Usage, Arguments: c.ArgsUsage, Description: blocks(c.Description),
		TakesPIDs: mentions("PID"), TakesFiles: mentions("FILE"), TakesCommand: mentions("CMD|COMMAND"),
	}
	for _, f := range c.VisibleFlags() {
		described.Flags = append(described.Flags, describeFlag(f))
	}
	for _, sub := range c.VisibleCommands() {
		described.Commands = append(described.Commands, describe(sub))
	}
	return described
}

// describeFlag takes apart the flag's line of help: "--output FILE, -o FILE<tab>usage (default: x)".
func describeFlag(f cli.Flag) flag {
	forms, help, _ := strings.Cut(f.String(), "\t")
	doc := f.(cli.DocGenerationMultiValueFlag)
	described := flag{Usage: strings.ReplaceAll(doc.GetUsage(), "`", ""), Help: help, Repeats: doc.IsMultiValueFlag()}
	for _, name := range f.Names() {
		described.Spellings = append(described.Spellings, "--"[:min(len(name), 2)]+name)
	}
	if doc.TakesValue() {
		described.Value = strings.TrimSuffix(strings.Fields(forms)[1], ",")
	}
	// A usage that ends in ": a, b, c" lists the values.
	if list := regexp.MustCompile(`: (\w+(?:, \w+)+)$`).FindStringSubmatch(described.Usage); list != nil {
		described.Choices = strings.Split(list[1], ", ")
	}
	return described
}

func blocks(text string) []block {
	var found []block
	for paragraph := range strings.SplitSeq(text, "\n\n") {
		for lines := slices.Collect(strings.Lines(paragraph)); len(lines) > 0; {
			indent := lines[0][:len(lines[0])-len(strings.TrimLeft(lines[0], " \t"))]
			var body strings.Builder
			for ; len(lines) > 0 && isIndented(lines[0]) == (indent != ""); lines = lines[1:] {
				body.WriteString(strings.TrimPrefix(lines[0], indent))
			}
			found = append(found, block{Text: strings.TrimRight(body.String(), "\n"), Verbatim: indent != ""})
		}
	}
	return found
}

func isIndented(line string) bool { return line[0] == ' ' || line[0] == '\t' }
