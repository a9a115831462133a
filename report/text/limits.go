package text

import (
	"math"
)

// limits says how much of each thing a text report shows.
type limits struct {
	findings      int // told in full; the others get a row each
	threads       int // of one finding, told with their stacks
	frames        int // of one stack
	rows          int // of one table
	notes         int
	nameBytes     int
	sentenceBytes int
}

const unlimited = math.MaxInt32

// The summary fits a tall terminal, and the termination message of a Kubernetes container.
const (
	summaryLines = 48
	summaryBytes = 4096
)

var (
	everything = limits{unlimited, unlimited, unlimited, unlimited, unlimited, unlimited, unlimited}

	// summaryLimits are tried in order until the summary fits. The last fits whatever the report holds.
	summaryLimits = [...]limits{
		{4, 8, 8, 8, 8, 120, 600},
		{4, 6, 5, 6, 6, 100, 500},
		{3, 5, 3, 5, 5, 80, 400},
		{2, 4, 3, 4, 4, 80, 400},
		{1, 4, 3, 4, 3, 80, 400},
		{1, 3, 2, 2, 2, 60, 300},
		{1, 2, 1, 1, 1, 40, 200},
		{1, 1, 1, 0, 1, 24, 150},
	}
)
