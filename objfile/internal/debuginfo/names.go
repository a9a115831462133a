package debuginfo

import (
	"debug/dwarf"
	"slices"
	"strconv"
	"strings"
)

// This file knows, by their names, the types that are locks and the fields that programs never name.

// isLockType reports whether a type is a library's lock, or something else that threads wait on.
func isLockType(name string) bool {
	name, _, _ = strings.Cut(name, "<")
	switch name {
	case "sem_t", "mtx_t", "cnd_t", "once_flag",
		"mutex", "recursive_mutex", "timed_mutex", "recursive_timed_mutex", "shared_mutex", "shared_timed_mutex",
		"condition_variable", "condition_variable_any", "counting_semaphore", "latch", "atomic", "atomic_flag",
		"Mutex", "RwLock", "Condvar", "Barrier", "Once", "ReentrantLock",
		"sync.Mutex", "sync.RWMutex", "sync.Once", "sync.WaitGroup", "sync.Cond",
		"GMutex", "GRecMutex", "GRWLock", "GCond":
		return true
	default:
		return strings.HasPrefix(name, "pthread_") && strings.HasSuffix(name, "_t")
	}
}

// mayWrapALock reports whether a name that isLockType knows is also a common one for a program's own type, or for no lock at all.
func mayWrapALock(name string) bool {
	return strings.HasPrefix(name, "atomic") || name == "Mutex" || name == "RwLock" || name == "Condvar" || name == "Barrier"
}

// namesALock reports whether a type's name says that it is a lock and no more, as my_mutex_t and SpinLock do.
func namesALock(name string) bool {
	name, _, _ = strings.Cut(name, "<")
	words := strings.FieldsFunc(name[strings.LastIndexByte(name, ':')+1:], func(r rune) bool { return r == '_' })
	return slices.ContainsFunc(words, func(word string) bool {
		lower := strings.ToLower(word)
		return strings.Contains(lower, "mutex") || strings.Contains(word, "Lock") || strings.HasSuffix(word, "Monitor") || strings.HasSuffix(lower, "semaphore") ||
			slices.Contains([]string{"lock", "rwlock", "spinlock", "mtx", "cond", "condvar", "condition", "sem", "latch"}, lower)
	})
}

// memberStep is empty for a base class, and for the inner parts of a standard library's types.
func memberStep(name string) string {
	if index, err := strconv.Atoi(strings.TrimPrefix(name, "__")); err == nil {
		return "." + strconv.Itoa(index) // a field of a Rust tuple
	}
	if name == "" || strings.HasPrefix(name, "_M_") || strings.HasPrefix(name, "__") {
		return ""
	}
	return "." + name
}

// isRustLibrary reports whether a type, such as LazyLock or UnsafeCell, has fields that programs never name.
func (e entry) isRustLibrary() bool {
	const rust = 0x1c // DW_LANG_Rust
	if e.unit.root.get(dwarf.AttrLanguage).number != rust {
		return false
	}
	crate, _, _ := strings.Cut(e.qualifiedName(maxHops), "::")
	return slices.Contains([]string{"core", "std", "alloc", "once_cell", "lazy_static"}, crate)
}
