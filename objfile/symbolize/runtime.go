package symbolize

import (
	"path"
	"slices"
	"strings"

	"lockspy/model"
	"lockspy/objfile"
)

// markRuntime marks the frames of libc and of a language's own library.
func markRuntime(stack model.Stack) {
	static := !slices.ContainsFunc(stack, func(f model.Frame) bool { return objfile.IsLibc(f.Module) })
	for i := range stack {
		f := &stack[i]
		if i > 0 && f.Module == stack[i-1].Module && f.Function == stack[i-1].Function && f.File == stack[i-1].File && !f.Signal && !stack[i-1].Signal {
			f.Runtime = stack[i-1].Runtime // as in a recursion
			continue
		}
		f.Runtime = f.Signal || isRuntimeModule(f.Module) || isStandardLibrary(f) || f.Function == "_start" || static && isLibcFunction(f)
		if f.Function == "main" && i > 0 && strings.HasPrefix(stack[i-1].Function, "std::rt::lang_start") {
			f.Runtime = true // rustc's own, not the program's
		}
	}
}

func isRuntimeModule(module string) bool {
	return module == objfile.VDSO || objfile.IsLibc(module) ||
		hasPrefix(path.Base(module), "libstdc++.so", "libc++.so", "libc++abi.so", "libgcc_s.", "libstd-", "libjvm.so")
}

func isStandardLibrary(f *model.Frame) bool {
	if strings.HasSuffix(f.File, ".go") || strings.HasSuffix(f.File, ".s") || f.File == "" {
		if hasPrefix(f.Function, "runtime.", "runtime/", "internal/", "syscall.") {
			return true
		}
	}
	return hasPrefix(strings.TrimLeft(f.Function, "<&"), "std::", "core::", "alloc::", "__gnu_cxx::", "__gthread_", "__cxa_guard", "__rust_") ||
		f.Inlined && isStandardHeader(f.File) || strings.HasPrefix(f.File, "/rustc/")
}

func isStandardHeader(file string) bool {
	return strings.Contains(file, "/include/") && (strings.Contains(file, "/c++/") || strings.HasPrefix(file, "/usr/") && strings.Contains(file, "/bits/"))
}

// isLibcFunction recognises libc in a static binary, by the names under which threads start and wait.
// Such a libc has no lines, which tells it from a program's own function of the same name.
func isLibcFunction(f *model.Frame) bool {
	if f.Line != 0 {
		return false
	}
	switch f.Function {
	case "start", "start_thread", "clone", "clone3", "libc_start_main_stage2", "execute_native_thread_routine", "syscall",
		"read", "readv", "write", "writev", "open", "open64", "fcntl", "fcntl64", "flock", "lockf", "ioctl",
		"accept", "accept4", "connect", "recv", "recvfrom", "recvmsg", "send", "sendto", "sendmsg",
		"poll", "ppoll", "select", "pselect", "epoll_wait", "epoll_pwait",
		"sleep", "usleep", "nanosleep", "clock_nanosleep", "pause", "sigwait", "sigwaitinfo", "sigtimedwait", "sigsuspend",
		"wait", "waitpid", "wait4", "waitid", "flockfile", "raise", "gsignal", "abort", "do_futex_wait":
		return true
	default:
		return hasPrefix(f.Function, "__", "_IO_", "pthread_", "sem_", "mtx_", "cnd_", "thrd_")
	}
}

func hasPrefix(s string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(s, prefix) })
}
