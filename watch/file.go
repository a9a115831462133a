package watch

import (
	"errors"
	"os"
	"path/filepath"
)

// replaceFile writes a file so that a reader sees all of it or none. A durable one survives a reset.
func replaceFile(path string, data []byte, mode os.FileMode, durable bool) error {
	file, err := os.CreateTemp(filepath.Dir(path), ".lockspy-*.tmp")
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	if err == nil && durable {
		err = file.Sync()
	}
	if err = errors.Join(err, file.Chmod(mode), file.Close()); err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		_ = os.Remove(file.Name())
	}
	return err
}
