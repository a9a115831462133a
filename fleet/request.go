package fleet

import (
	"fmt"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"lockspy/internal/list"
	"lockspy/model"
)

// A request is the arguments of "lockspy observe", since not every transport passes input on. Some,
// such as ssh, hand them to a shell and others do not, so none has a character that a shell would act on.

// Command is the name of the command that answers a request.
const Command = "observe"

// LookOptions say how each host is to look.
type LookOptions struct {
	Timeout, StalledAfter time.Duration
	Tree, NoStop, Stop    bool
}

// request is what one host is asked. Without PIDs or connections, that is a survey.
type request struct {
	LookOptions
	pids []int
	// again is set if the processes have been seen before, so that it is no error if one has ended.
	again bool
	// connections are those of which the far end is wanted.
	connections []model.Ends
}

func (q request) arguments() []string {
	arguments := []string{Command, "--timeout", seconds(q.Timeout)}
	if q.StalledAfter > 0 {
		arguments = append(arguments, "--stalled-after", seconds(q.StalledAfter))
	}
	for _, flag := range []struct {
		name  string
		isSet bool
	}{{"--tree", q.Tree}, {"--no-stop", q.NoStop}, {"--stop", q.Stop}, {"--again", q.again}} {
		if flag.isSet {
			arguments = append(arguments, flag.name)
		}
	}
	for _, c := range q.connections {
		arguments = append(arguments, "--far-end", fmt.Sprintf("%v/%d/%v/%d", c.Local.Addr().WithZone(""), c.Local.Port(), c.Remote.Addr().WithZone(""), c.Remote.Port()))
	}
	return append(arguments, list.Map(q.pids, strconv.Itoa)...)
}

func seconds(d time.Duration) string { return strconv.FormatFloat(d.Seconds(), 'f', -1, 64) }

// ParseConnection reads the value of --far-end.
func ParseConnection(text string) (ends model.Ends, err error) {
	parts := strings.Split(text, "/")
	for i, end := range []*netip.AddrPort{&ends.Local, &ends.Remote} {
		if len(parts) == 4 {
			address, _ := netip.ParseAddr(parts[2*i])
			if port, err := strconv.ParseUint(parts[2*i+1], 10, 16); err == nil {
				*end = netip.AddrPortFrom(address, uint16(port))
			}
		}
		if !end.IsValid() {
			return ends, fmt.Errorf("%q is not ADDRESS/PORT/ADDRESS/PORT", text)
		}
	}
	return ends, nil
}
