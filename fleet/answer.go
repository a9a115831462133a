package fleet

import (
	"context"
	"fmt"
	"io"
	"time"

	"lockspy/model"
)

// An answer is a line with this greeting and the version, blank lines while the look goes on, and a report in JSON.
const greeting = "observation by lockspy "

// Answer is a host's side of a request. Its blank lines tell the asker that it is still at work,
// and the first that cannot be written ends the look, so that nothing runs on for an asker that has gone.
func Answer(ctx context.Context, out io.Writer, version string, look func(context.Context) (*model.Report, error)) error {
	const heartbeat = 100 * time.Millisecond
	if _, err := fmt.Fprintln(out, greeting+version); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var r *model.Report
	done := make(chan error, 1)
	go func() {
		var err error
		r, err = look(ctx)
		done <- err
	}()
	for beats := time.Tick(heartbeat); ; {
		select {
		case <-beats:
			if _, err := fmt.Fprintln(out); err != nil {
				return err
			}
		case err := <-done:
			if err != nil {
				return err
			}
			if r.Survey != nil {
				if r, err = abridged(r); err != nil {
					return err
				}
			}
			return r.WriteJSON(out)
		}
	}
}
