package supervise

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"

	"lockspy/internal/safefile"
	"lockspy/internal/spawn"
)

// Command is a program that was found, with its arguments.
type Command struct {
	path string
	argv []string
	// input is where stdin stood before the first run, or -1 if it cannot be rewound.
	input     int64
	inherited *spawn.Inherited
	// files, if set, are its standard descriptors. It then runs apart from lockspy's job.
	files *[3]int
}

// StartError says why a command could not be started.
type StartError struct {
	Name string
	Err  error
}

func (e *StartError) Error() string {
	if e.NotFound() {
		return fmt.Sprintf("%s: command not found; check its name, or give its path", e.Name)
	}
	return fmt.Sprintf("%s cannot be run: %v; check that it is a script, or a program for this machine, that you may execute", e.Name, e.Err)
}

// NotFound reports whether there is no such program.
func (e *StartError) NotFound() bool {
	return errors.Is(e.Err, exec.ErrNotFound) || errors.Is(e.Err, fs.ErrNotExist)
}

func startError(name string, err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return &StartError{name, err}
}

// Find looks a command up as a shell does.
func Find(argv []string) (*Command, error) {
	path, err := exec.LookPath(argv[0])
	if err != nil && !errors.Is(err, exec.ErrDot) {
		return nil, startError(argv[0], err)
	}
	input, err := os.Stdin.Seek(0, io.SeekCurrent)
	if err != nil {
		input = -1
	}
	return &Command{path, argv, input, spawn.Recover(), nil}, nil
}

// spawn gives a script without a #! line to the shell, as execvp does.
func (c *Command) spawn(env []string) (pid int, err error) {
	start := c.inherited.Start
	if c.files != nil {
		start = func(path string, argv, env []string) (int, error) {
			return c.inherited.StartApart(path, argv, env, *c.files)
		}
	}
	pid, err = start(c.path, c.argv, env)
	if errors.Is(err, syscall.ENOEXEC) && c.isText() {
		return start("/bin/sh", append([]string{"/bin/sh", "--", c.path}, c.argv[1:]...), env)
	}
	return pid, err
}

// isText keeps a program for another machine from being read as commands.
func (c *Command) isText() bool {
	file, err := safefile.Open(c.path)
	if err != nil {
		return false
	}
	defer file.Close()
	start := make([]byte, 128)
	n, _ := file.Read(start)
	line, _, _ := bytes.Cut(start[:n], []byte("\n"))
	return !bytes.Contains(line, []byte{0})
}

func (c *Command) name() string { return filepath.Base(c.argv[0]) }

// apart returns the command as it is run again and again: with the same input if that is a file, and else with none.
// Call done once it has been started.
func (c *Command) apart(output *os.File) (again *Command, done func() error, err error) {
	path := os.DevNull
	if c.input >= 0 {
		path = "/proc/self/fd/0"
	}
	input, err := os.Open(path)
	if err != nil {
		return nil, nil, err
	}
	_, _ = input.Seek(max(c.input, 0), io.SeekStart)
	again = new(*c)
	again.files = &[3]int{int(input.Fd()), int(output.Fd()), int(output.Fd())}
	return again, input.Close, nil
}

// isUnrecordable reports whether the loader will not preload a library into the program.
func (c *Command) isUnrecordable() bool {
	if info, err := os.Stat(c.path); err == nil && changesUser(info) {
		return true
	}
	return c.isELFThat(isStatic)
}

// isELFThat reports whether the program is an ELF file that passes a test.
func (c *Command) isELFThat(passes func(*elf.File) bool) bool {
	file, err := safefile.Open(c.path)
	if err != nil {
		return false
	}
	defer file.Close()
	program, err := elf.NewFile(file)
	return err == nil && passes(program)
}

func isStatic(program *elf.File) bool {
	isLoader, _ := program.DynString(elf.DT_SONAME)
	return len(isLoader) == 0 && !slices.ContainsFunc(program.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP })
}

func changesUser(info fs.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && (info.Mode()&fs.ModeSetuid != 0 && int(stat.Uid) != os.Getuid() || info.Mode()&fs.ModeSetgid != 0 && int(stat.Gid) != os.Getgid())
}
