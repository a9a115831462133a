package watch

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"lockspy/model"
	"lockspy/report"
)

// maxUnsaved bounds the bytes of the reports that wait for room on the disk.
const maxUnsaved = 32 << 20

// archive saves reports. One that cannot be saved is tried again after each look,
// and is printed to the log before it would be lost.
type archive struct {
	dir     string
	logger  *logger
	unsaved []*savedReport
}

type savedReport struct {
	name, headline string
	json           []byte
	path           string // empty until it is on disk
}

func newSavedReport(r *model.Report) *savedReport {
	var json bytes.Buffer
	_ = r.WriteJSON(&json) // a buffer does not fail
	x := report.NewView(r)
	name := fmt.Sprintf("lockspy-%s-%d.json", r.Taken.UTC().Format("20060102T150405.000Z"), culprit(x).PID)
	return &savedReport{name: name, headline: x.Headline(), json: json.Bytes()}
}

// check makes sure at the start that reports can be written to the directory.
func (a *archive) check() (err error) {
	if a.dir, err = filepath.Abs(a.dir); err == nil {
		err = os.MkdirAll(a.dir, 0o700)
	}
	if err == nil {
		err = unix.Faccessat(unix.AT_FDCWD, a.dir, unix.W_OK, unix.AT_EACCESS)
	}
	if err != nil && !errors.Is(err, unix.ENOSPC) && !errors.Is(err, unix.EDQUOT) {
		return fmt.Errorf("cannot write reports to %s: %w; choose another --dir", a.dir, err)
	}
	return nil
}

// add saves a report, now or when it can.
func (a *archive) add(e *savedReport) {
	err := a.save(e)
	if err == nil {
		return
	}
	a.logger.printf("cannot save the report, and will keep trying: %s: %v", e.headline, err)
	a.unsaved = append(a.unsaved, e)
	size := 0
	for i := len(a.unsaved) - 1; i >= 0; i-- {
		if size += len(a.unsaved[i].json); size > maxUnsaved {
			a.giveUp(i + 1)
			break
		}
	}
}

func (a *archive) save(e *savedReport) error {
	path := filepath.Join(a.dir, e.name)
	err := os.MkdirAll(a.dir, 0o700) // a cleaner may have removed it
	if err == nil {
		err = replaceFile(path, e.json, 0o600, true)
	}
	if err == nil {
		e.path = path
		a.logger.printf("%s; saved as %s", e.headline, path)
	}
	return err
}

func (a *archive) retry() {
	for len(a.unsaved) > 0 {
		if err := a.save(a.unsaved[0]); err != nil {
			return
		}
		a.unsaved[0], a.unsaved = nil, a.unsaved[1:]
	}
}

// giveUp prints the oldest unsaved reports.
func (a *archive) giveUp(count int) {
	for _, e := range a.unsaved[:count] {
		a.logger.printf("%s could not be saved, so here it is:", e.name)
		_, _ = a.logger.out.Write(e.json)
	}
	clear(a.unsaved[:count])
	a.unsaved = a.unsaved[count:]
}

func (a *archive) close() {
	a.retry()
	a.giveUp(len(a.unsaved))
}
