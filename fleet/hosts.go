package fleet

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/kballard/go-shellquote"

	"lockspy/internal/list"
	"lockspy/model"
)

const placeholder = "{host}"

// Via is a command that runs another on a host, as words.
type Via []string

// ParseVia splits a command into words as a shell would, and expands nothing.
func ParseVia(command string) (Via, error) {
	words, err := shellquote.Split(command)
	if err != nil {
		return nil, errors.New("it has a quote or a backslash that is not closed")
	}
	if !slices.ContainsFunc(words, func(word string) bool { return strings.Contains(word, placeholder) }) {
		return nil, errors.New("it must say where the host's name goes, as 'ssh {host}' and 'kubectl exec {host} --' do")
	}
	return words, nil
}

// lockspyOn returns the words that start lockspy on a host.
func (v Via) lockspyOn(host string) []string {
	return append(list.Map(v, func(word string) string { return strings.ReplaceAll(word, placeholder, host) }), "lockspy")
}

// CheckHost refuses a name that a command could take for an option, or that cannot be shown.
func CheckHost(name string) error {
	switch {
	case strings.HasPrefix(name, "-"):
		return fmt.Errorf("the host %q would be taken for an option; a host's name cannot start with '-'", name)
	case name == "" || model.Plain(name) != name:
		return fmt.Errorf("%q is no name for a host", name)
	default:
		return nil
	}
}

// ParseHosts reads names that are separated by commas or lines. A line that starts with # is left out.
func ParseHosts(text string) (hosts []string, err error) {
	for line := range strings.Lines(text) {
		if strings.HasPrefix(strings.TrimSpace(line), "#") {
			continue
		}
		for name := range strings.SplitSeq(line, ",") {
			if name = strings.TrimSpace(name); name == "" {
				continue
			}
			if err := CheckHost(name); err != nil {
				return nil, err
			}
			hosts = append(hosts, name)
		}
	}
	if len(hosts) == 0 {
		return nil, errors.New("it names no host")
	}
	return hosts, nil
}

// ParseTarget reads HOST:PID, and reports whether the text has that form. It does not check the host.
func ParseTarget(text string) (model.ProcessID, bool) {
	colon := strings.LastIndexByte(text, ':')
	pid, err := strconv.ParseUint(text[colon+1:], 10, 31)
	if colon <= 0 || err != nil {
		return model.ProcessID{}, false
	}
	return model.ProcessID{Host: text[:colon], PID: int(pid)}, true
}
