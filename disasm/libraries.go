package disasm

import "strings"

// Library is a row of the table of other libraries' locks: one class of lock, and what its functions do to it.
type Library struct {
	// Name is what programmers call the lock.
	Name string
	// Scope is a part of the raw name of each of its functions. The lists below are of what follows that
	// part, as in Primitive.Names. The lock is the first argument, except where they say otherwise.
	Scope string
	// Takes and Reads return with the lock, and so may be the slow half of a function that is inlined.
	Takes, Reads string
	// Tries and TriesToRead have it if they return true. Awaits return without it, for their caller to try again.
	Tries, TriesToRead, Awaits string
	// Releases release it. Wakes follow a release that is inlined.
	Releases, Wakes string
	// TakesWhen, Lends and LendsSecond wait for a condition, and not for the lock. They return with it.
	TakesWhen, Lends, LendsSecond string
	// Beneath stand on a waiter's stack when the function that it called has left by a tail call.
	Beneath string
	// Shared is set if the lock may have several holders, and SharedBits if it has while one of these is set in its first word.
	Shared     bool
	SharedBits uint32
	// BacksOff is set if a waiter spins, yields or sleeps a little, and never gives up.
	BacksOff bool
}

var libraries = [...]Library{
	{
		Name: "absl::Mutex", Scope: "ZN4absl", SharedBits: 1,
		Takes: "*5Mutex4LockEv *5Mutex4lockEv", Reads: "*5Mutex10ReaderLockEv *5Mutex11lock_sharedEv",
		Tries: "*5Mutex7TryLockEv *5Mutex8try_lockEv", TriesToRead: "*5Mutex13ReaderTryLockEv *5Mutex15try_lock_sharedEv",
		Releases:  "*5Mutex6UnlockEv *5Mutex6unlockEv *5Mutex12ReaderUnlockEv *5Mutex13unlock_sharedEv",
		TakesWhen: "*5Mutex*LockWhen*", Lends: "*5Mutex*Await*", LendsSecond: "*7CondVar*Wait*", Beneath: "*5Mutex*LockSlow*",
	},
	{Name: "absl's SpinLock", Scope: "13base_internal8SpinLock", BacksOff: true, Takes: "8SlowLockEv", Wakes: "10SlowUnlockEj"},

	{Name: "QMutex", Scope: "ZN6QMutex", Takes: "4lockEv", Tries: "7tryLockE*", Releases: "6unlockEv"},
	{Name: "QMutex", Scope: "ZN11QBasicMutex", Takes: "4lockEv 12lockInternalEv", Tries: "12lockInternalE*", Releases: "6unlockEv", Wakes: "*unlockInternal*"},
	{Name: "QRecursiveMutex", Scope: "ZN15QRecursiveMutex", Tries: "7tryLockE*", Releases: "6unlockEv"},
	{
		Name: "QReadWriteLock", Scope: "ZN14QReadWriteLock", Shared: true, Takes: "12lockForWriteEv", Reads: "11lockForReadEv",
		Tries: "15tryLockForWriteE*", TriesToRead: "14tryLockForReadE*", Releases: "6unlockEv",
	},
	{Scope: "ZN14QWaitCondition", LendsSecond: "4waitE*"},

	{
		Name: "TBB", Scope: "ZN3tbb6detail2d1", Takes: "5mutex4lockEv 8rw_mutex4lockEv", Reads: "8rw_mutex11lock_sharedEv",
		Releases: "5mutex6unlockEv 8rw_mutex6unlockEv 8rw_mutex13unlock_sharedEv",
	},
	{Name: "TBB", Scope: "ZN3tbb6detail2r1", Awaits: "15wait_on_addressE*", Wakes: "*notify_by_address*"},
	{Name: "tbb::spin_mutex", Scope: "ZN3tbb6detail2d110spin_mutex", BacksOff: true, Takes: "4lockEv", Tries: "8try_lockEv", Releases: "6unlockEv"},

	{
		Name: "boost::shared_mutex", Scope: "ZN5boost12shared_mutex", Shared: true, Takes: "4lockEv 12lock_upgradeEv", Reads: "11lock_sharedEv",
		Tries: "8try_lockEv", TriesToRead: "15try_lock_sharedEv", Releases: "6unlockEv 13unlock_sharedEv 14unlock_upgradeEv",
	},

	{
		Name: "folly::SharedMutex", Scope: "ZN5folly15SharedMutexImpl", Shared: true,
		Takes: "*E4lockEv *E17lockExclusiveImpl*WaitForever*", Reads: "*E11lock_sharedE* *E14lockSharedImpl*WaitForever*",
		Tries: "*E8try_lockEv *E17lockExclusiveImpl*", TriesToRead: "*E15try_lock_sharedE* *E14lockSharedImpl*",
		Releases: "*E6unlockEv *E13unlock_sharedE*", Wakes: "*wakeRegisteredWaiters*",
	},
	{Name: "folly::MicroLock", Scope: "ZN5folly13MicroLockCore", Takes: "12lockSlowPathEhjj"},

	{Name: "parking_lot::Mutex", Scope: "11parking_lot9raw_mutex", Takes: "*9lock_slow17h* *9lock_slow", Wakes: "*11unlock_slow*"},
	{
		Name: "parking_lot::RwLock", Scope: "11parking_lot10raw_rwlock", Shared: true, Wakes: "*unlock_*_slow*",
		Takes: "*19lock_exclusive_slow17h* *19lock_exclusive_slow", Reads: "*16lock_shared_slow17h* *16lock_shared_slow",
		Beneath: "*16wait_for_readers*",
	},
	{Scope: "11parking_lot7condvar", LendsSecond: "*19wait_until_internal17h* *19wait_until_internal"},

	{Name: "tcmalloc's SpinLock", Scope: "ZN8SpinLock", BacksOff: true, Takes: "8SlowLockEv", Wakes: "10SlowUnlockEv"},
}

// Use is what a library's function is to a thread that stands in it.
type Use struct {
	*Library
	// Waits is set if it may wait for the lock, and Reads if it then wants to share it.
	Waits, Reads bool
	// Beneath is set if its caller may be such a function.
	Beneath bool
}

// lookupInLibraries is Lookup for the table of libraries.
func lookupInLibraries(name string) Primitive {
	for i := range libraries {
		l := &libraries[i]
		_, member, ok := strings.Cut(name, l.Scope)
		if !ok {
			continue
		}
		waits, reads, other := Use{Library: l, Waits: true}, Use{Library: l, Waits: true, Reads: true}, Use{Library: l}
		for _, row := range [...]Primitive{
			{Takes, 0, l.Takes, waits}, {Takes, 0, l.Reads, reads},
			{TriesForTrue, 0, l.Tries, waits}, {TriesForTrue, 0, l.TriesToRead, reads}, {Serves, 0, l.Awaits, waits},
			{Releases, 0, l.Releases, other}, {Serves, 0, l.Wakes, other},
			{Takes, 0, l.TakesWhen, other}, {Lends, 0, l.Lends, other}, {Lends, 1, l.LendsSecond, other},
			{Serves, 0, l.Beneath, Use{Library: l, Beneath: true}},
		} {
			if matchesAny(row.Names, member) {
				return row
			}
		}
	}
	return Primitive{}
}

// LookupUse returns what the table of libraries says of a function, by its raw name.
func LookupUse(name string) Use { return lookupInLibraries(name).Use }
