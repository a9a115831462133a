package disasm

import "strings"

// Role is what a function does to the lock that one of its arguments points to.
type Role uint8

// The roles.
const (
	NoRole       Role = iota
	Takes             // waits for it; a result other than 0 is a failure
	Tries             // has it if the result is 0
	TriesForTrue      // has it if the result is not 0
	Releases
	Lends     // releases it while it waits, and has it again on return
	Serves    // is part of its workings, and neither takes nor releases it
	Reenters  // takes some lock unless its thread has it already, so that it has it either way
	Exchanges // compares and swaps it, where that is not inlined
	Pauses    // yields or sleeps, and touches no lock
	Ends      // never returns
)

// Primitive is a row of the table of the functions that locks are made of.
type Primitive struct {
	Role     Role
	Argument int
	// Names are symbols, parted by spaces and without leading underscores. A * stands for any text.
	Names string
	// Use is set for a function in the table of libraries.
	Use Use
}

// primitives need not list a function that can be told by its shape, or that only calls one of these.
var primitives = [...]Primitive{
	{Role: Takes, Names: "pthread_mutex_lock pthread_rwlock_rdlock pthread_rwlock_wrlock pthread_spin_lock mtx_lock"},
	{Role: Tries, Names: "pthread_mutex_trylock pthread_mutex_timedlock pthread_mutex_clocklock pthread_spin_trylock mtx_trylock mtx_timedlock"},
	{Role: Tries, Names: "pthread_rwlock_try* pthread_rwlock_timed* pthread_rwlock_clock*"},
	{Role: Releases, Names: "pthread_mutex_unlock pthread_rwlock_unlock pthread_spin_unlock mtx_unlock"},
	{Role: Lends, Argument: 1, Names: "pthread_cond_wait pthread_cond_timedwait pthread_cond_clockwait cnd_wait cnd_timedwait"},

	{Role: TriesForTrue, Names: "cxa_guard_acquire"},
	{Role: Releases, Names: "cxa_guard_release cxa_guard_abort"},

	{Role: Takes, Names: "g_mutex_lock"},
	{Role: TriesForTrue, Names: "g_mutex_trylock"},
	{Role: Releases, Names: "g_mutex_unlock"},
	{Role: Lends, Argument: 1, Names: "g_cond_wait g_cond_wait_until"},

	// Rust's are told by their atomic instructions, except where it does not optimise.
	{Role: Takes, Names: "ZN3std3sys*5Mutex4lock17h* ZN3std3sys*6RwLock4read17h* ZN3std3sys*6RwLock5write17h*"},
	{Role: Exchanges, Names: "ZN4core4sync6atomic*atomic_compare_exchange*"},
	{Role: Reenters, Names: "*3std2io5stdio*6Stdout4lock* *3std2io5stdio*6Stderr4lock* *2io5stdio*Std*9write_fmt* *io..stdio..Std*9write_fmt*"},

	{Role: Pauses, Names: "sched_yield thrd_yield usleep nanosleep clock_nanosleep"},

	{Role: Ends, Names: "abort exit Exit quick_exit pthread_exit thrd_exit err errx verr verrx longjmp siglongjmp longjmp_chk"},
	{Role: Ends, Names: "assert_fail stack_chk_fail chk_fail fortify_fail libc_fatal g_assertion_message_expr"},
	{Role: Ends, Names: "cxa_throw cxa_rethrow cxa_bad_* cxa_throw_* Unwind_Resume ZSt9terminatev ZSt*__throw_* ZSt*__glibcxx_assert_fail*"},
}

// Lookup returns the row for a function's raw name. Its role is NoRole if there is none.
func Lookup(name string) Primitive {
	if name = strings.TrimLeft(name, "_"); name == "" {
		return Primitive{}
	}
	for _, row := range primitives {
		if matchesAny(row.Names, name) {
			return row
		}
	}
	return lookupInLibraries(name)
}

func matchesAny(patterns, name string) bool {
	for pattern := range strings.FieldsSeq(patterns) {
		if matches(pattern, name) {
			return true
		}
	}
	return false
}

// IsPrimitive reports whether the role is that of one of a lock's own functions.
func (r Role) IsPrimitive() bool {
	return r != NoRole && r != Reenters && r != Exchanges && r != Pauses && r != Ends
}

func matches(pattern, name string) bool {
	prefix, rest, wild := strings.Cut(pattern, "*")
	name, ok := strings.CutPrefix(name, prefix)
	if !ok || !wild {
		return ok && name == ""
	}
	for part := range strings.SplitSeq(rest, "*") {
		if _, name, ok = strings.Cut(name, part); !ok {
			return false
		}
	}
	return name == "" || strings.HasSuffix(pattern, "*")
}
