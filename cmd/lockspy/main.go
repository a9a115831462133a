// Command lockspy tells why a Linux process hangs: which threads wait for which
// locks, who holds them, and at which lines.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/urfave/cli/v3"
)

// version is set by the linker in a release build.
var version = "0.2.0"

// exitStatus ends a command with that status and no message.
type exitStatus int

// Scripts restart services on exitHung, so no failure may ever produce it.
const (
	exitHung   exitStatus = 1
	exitFailed exitStatus = 2
)

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

func main() {
	root := rootCommand()
	// The library sets up every command that it is given, which takes a twentieth of a small look.
	if len(os.Args) > 1 && root.Command(os.Args[1]) != nil {
		root.Commands = []*cli.Command{root.Command(os.Args[1])}
	}
	err := root.Run(context.Background(), os.Args)
	if err == nil {
		return
	}
	status := exitFailed
	if !errors.As(err, &status) {
		say("%v", err)
	}
	os.Exit(int(status))
}

func rootCommand() *cli.Command {
	root := &cli.Command{
		Name:    "lockspy",
		Usage:   "tell why a process hangs: who waits for which lock, who holds it, and where",
		Version: version,
		Description: `Examples:

   lockspy demo                 see it work
   lockspy attach 4121          browse a hung process
   lockspy snapshot 4121        print a report; exit 1 if it is hung
   lockspy snapshot core.4121   the same from a core file
   lockspy scan                 find every hung process
   lockspy run -- make check    catch hangs, and deadlocks that could happen`,
		Action: func(_ context.Context, command *cli.Command) error {
			if word := command.Args().First(); word != "" {
				return fmt.Errorf("%q is not a command; try 'lockspy snapshot %s', or see 'lockspy --help'", word, word)
			}
			return cli.ShowRootCommandHelp(command)
		},
		Commands: []*cli.Command{
			attachCommand(),
			snapshotCommand(),
			viewCommand(),
			scanCommand(),
			watchCommand(),
			runCommand(),
			exploreCommand(),
			lintCommand(),
			demoCommand(),
			observeCommand(),
		},
		ExitErrHandler: func(context.Context, *cli.Command, error) {}, // main picks the status
	}
	for _, command := range append(root.Commands, root) {
		command.OnUsageError = usageError
		command.DisableSliceFlagSeparator = true // a path may have a comma
	}
	return root
}

// usageError keeps the help text, which the library would print, out of a script's stdout.
func usageError(_ context.Context, command *cli.Command, err error, _ bool) error {
	return fmt.Errorf("%w; see '%s --help'", err, command.FullName())
}
