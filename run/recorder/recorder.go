// Package recorder preloads the library in c/ into a command, and reads what it logs.
//
// The library is embedded ready-built, so that lockspy installs without a C compiler.
package recorder

//go:generate c/build

import "fmt"

// Parts of the paths that a recorded process has mapped.
const (
	LibraryName = "lockspy-recorder"
	LogName     = "lockspy-log"
)

// Recorder records one run of a command, with all its descendants.
type Recorder struct {
	log     *log
	library *preload
	// variable names the log in the environment.
	variable string
}

// New prepares a recording.
func New() (*Recorder, error) { return newRecorder(library) }

func newRecorder(code []byte) (*Recorder, error) {
	log, err := newLog()
	if err != nil {
		return nil, fmt.Errorf("cannot make the recorder's log: %w", err)
	}
	library, err := newPreload(code)
	if err != nil {
		log.close()
		return nil, fmt.Errorf("cannot unpack the recorder: %w", err)
	}
	return &Recorder{log, library, "LOCKSPY_LOG"}, nil
}

// Close ends the recording. Processes that outlive it run on unrecorded.
func (r *Recorder) Close() {
	r.log.close()
	r.library.close()
}
