package symbolize

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path"
	"strings"
	"time"

	"lockspy/objfile"
)

// The client does the networking and the caching, so that lockspy needs neither.
const debuginfodClient = "debuginfod-find"

// CheckDebuginfod says what, if anything, keeps Download from working.
func CheckDebuginfod() error {
	if _, err := exec.LookPath(debuginfodClient); err != nil {
		return errors.New("--debuginfod needs the program debuginfod-find; install the package debuginfod or elfutils-debuginfod-client")
	}
	if strings.TrimSpace(os.Getenv("DEBUGINFOD_URLS")) == "" {
		return errors.New("--debuginfod needs a server; set DEBUGINFOD_URLS to its address")
	}
	return nil
}

// Download gets an object's debug file from the servers in DEBUGINFOD_URLS, and the shared
// file of dwz if it needs one that store cannot find. It returns the paths of what it got.
func Download(ctx context.Context, wanted Wanted, store *objfile.Store, progress io.Writer) ([]string, error) {
	name := path.Base(wanted.Module)
	debugFile, err := fetch(ctx, name, wanted.BuildID, progress)
	if err != nil {
		return nil, err
	}
	paths := []string{debugFile}
	if object := store.Detached(wanted.BuildID, debugFile); object != nil && object.MissingSharedFile() != "" {
		// If this fails, Later notes that the file is missing.
		if shared, err := fetch(ctx, name+"'s shared file", object.MissingSharedFile(), progress); err == nil {
			paths = append(paths, shared)
		}
	}
	return paths, nil
}

func fetch(ctx context.Context, name, buildID string, progress io.Writer) (string, error) {
	if _, err := hex.DecodeString(buildID); err != nil {
		return "", errors.New("its build ID is not valid")
	}
	fmt.Fprintf(progress, "lockspy: asking debuginfod for %q (%s)\n", name, buildID)
	client := exec.CommandContext(ctx, debuginfodClient, "debuginfo", buildID)
	client.Env = append(os.Environ(), "DEBUGINFOD_PROGRESS=1")
	client.Stderr, client.WaitDelay = progress, time.Second
	switch out, err := client.Output(); {
	case err == nil:
		return strings.TrimSpace(string(out)), nil
	case ctx.Err() != nil:
		return "", errors.New("time ran out; raise --timeout")
	default:
		return "", errors.New("no server gave it")
	}
}
