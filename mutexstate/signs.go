package mutexstate

import (
	"slices"

	"lockspy/report"
	"lockspy/snapshot"
	"lockspy/unwind"
)

// signs are the reasons to think that a thread holds a lock, strongest first.
type signs uint8

const (
	reenters      signs = 1 << iota // it waits for the lock inside code that was already using it
	keepsAddress                    // its registers or stack have the lock's address
	isBetweenUses                   // a function on its stack has named the lock an odd number of times, and will again
	namesAround                     // a function on its stack names the lock before and after where it stands
	isNear                          // it has a pointer to what may be the object around the lock, or names the lock at all
)

// objectReach is how far before a lock the object that contains it is taken to start.
const objectReach = 1024

func (s signs) String() string {
	switch {
	case s&reenters != 0:
		return "it was already using the lock beneath this call"
	case s&keepsAddress != 0:
		return "the lock's address is in its registers or on its stack"
	case s&(isBetweenUses|namesAround) != 0:
		return "a function on its stack uses the lock before and after this point"
	default:
		return "it has a pointer to the lock's surroundings"
	}
}

// signsOfHolding looks for signs of each of the locks, whose addresses are sorted.
func (d *Decoder) signsOfHolding(t *snapshot.Thread, wait *Wait, locks []uint64) map[uint64]signs {
	frames := d.Stack(t).Frames
	if len(frames) == 0 {
		return nil
	}
	// The frames of the libc call that it is blocked in have stale words in unused slots.
	// Leaving them out takes unwind tables, to restore the registers that they saved.
	first := d.libcDepth(frames)
	if t.Call == nil || d.libc().flavour != glibc || first == len(frames) || frames[first].Guessed {
		first = 0
	}
	// A call of a helper that names the lock is too faint a sign to blame on, but it can clear.
	found := d.signsFrom(t, first, locks, !wait.IsEndless())
	if wait == nil || !wait.Ownerless {
		return found
	}
	// A waiter has the address anyway. It counts only from where the thread had been before.
	delete(found, wait.Address)
	if outer := d.earlierUse(frames, wait); outer > 0 {
		earlier := d.signsFrom(t, outer, []uint64{wait.Address}, false)[wait.Address]
		if earlier&^isNear != 0 || d.inLibc(wait.Address) && d.libcNames(frames[outer:], wait.Address) {
			found[wait.Address] = reenters
		}
	}
	return found
}

// earlierUse returns the frame from which a waiter may already have held the lock: the one
// that a signal interrupted, or an outer call of libc's pthread_once. It returns 0 if there is none.
func (d *Decoder) earlierUse(frames []unwind.Frame, wait *Wait) int {
	if i := slices.IndexFunc(frames, func(f unwind.Frame) bool { return f.Signal }); i >= 0 && i+1 < len(frames) {
		return i + 1
	}
	start, end, ok := d.boundsAround(frames[0].Address())
	if wait.Kind != report.Once || !ok {
		return 0
	}
	return 1 + slices.IndexFunc(frames[1:], func(f unwind.Frame) bool { return f.Address()-start < end-start })
}

// libcNames reports whether the libc call that frames begin in has a function that names the lock.
// libc's optimised code is out of order, so before and after mean nothing there.
func (d *Decoder) libcNames(frames []unwind.Frame, lock uint64) bool {
	return slices.ContainsFunc(frames[:d.libcDepth(frames)], func(f unwind.Frame) bool { return d.functionAt(f.Address()).names(lock) })
}

// signsFrom looks at one frame of a thread and all the frames outside it.
func (d *Decoder) signsFrom(t *snapshot.Thread, first int, locks []uint64, throughHelpers bool) map[uint64]signs {
	found := map[uint64]signs{}
	for _, word := range d.liveWords(t, first) {
		for _, lock := range locksNear(locks, word) {
			if found[lock] |= isNear; lock == word {
				found[lock] |= keepsAddress
			}
		}
	}
	seen := map[uint64]bool{}
	for _, frame := range d.Stack(t).Frames[first:] {
		if !seen[frame.PC] {
			seen[frame.PC] = true
			d.addCodeSigns(found, frame, locks, throughHelpers && !d.inLibc(frame.Address()))
		}
	}
	return found
}

// locksNear returns the locks at addr or a little after it.
func locksNear(locks []uint64, addr uint64) []uint64 {
	from, _ := slices.BinarySearch(locks, addr)
	to := from
	for to < len(locks) && locks[to]-addr < objectReach {
		to++
	}
	return locks[from:to]
}

// addCodeSigns adds what the code of a frame's function shows, and perhaps that of the functions it calls.
func (d *Decoder) addCodeSigns(found map[uint64]signs, frame unwind.Frame, locks []uint64, throughHelpers bool) {
	before, after := map[uint64]int{}, map[uint64]int{}
	count := func(f *function, r reference, at uint64) {
		for _, lock := range slices.Concat(locksNear(locks, r.target), locksNear(locks, r.value)) {
			found[lock] |= isNear
			switch {
			case lock != r.target && lock != r.value || d.initialises(f, r):
			case at < frame.PC:
				before[lock]++
			default:
				after[lock]++
			}
		}
	}
	f := d.functionAt(frame.Address())
	for _, r := range f.data {
		count(f, r, r.at)
	}
	for i := 0; throughHelpers && i < len(f.calls); i++ {
		helper := d.functionAt(f.calls[i].target)
		for _, r := range helper.data {
			count(helper, r, f.calls[i].at)
		}
	}
	for lock, uses := range before {
		if after[lock] > 0 {
			found[lock] |= namesAround
		}
		if after[lock] > 0 && uses%2 == 1 && !frame.Guessed {
			found[lock] |= isBetweenUses
		}
	}
}

// liveWords returns the registers of a frame, and the stack from there to the thread's first
// frame. What lies above that, such as the thread's argument, is not the thread's doing.
func (d *Decoder) liveWords(t *snapshot.Thread, first int) []uint64 {
	stack := d.Stack(t)
	frames := stack.Frames[first:]
	registers := d.Arch.CalleeSaved
	if frames[0].Interrupted && (first > 0 || t.Call == nil) { // between two instructions, every register is live
		registers = allRegisters[:]
	}
	words := knownRegisters(d.unwinder.RegistersAt(t, first), registers)
	// A handler may run on another stack than the code that it interrupted.
	for len(frames) > 0 {
		m := d.Mappings.At(frames[0].SP)
		if m == nil {
			break
		}
		n := 1
		for n < len(frames) && frames[n].SP >= frames[n-1].SP && frames[n].SP < m.End {
			n++
		}
		end := frames[n-1].SP
		if n == len(frames) && stack.Gap != "" {
			end = m.End
		}
		words = append(words, d.stackWords(t, frames[0].SP, end)...)
		frames = frames[n:]
	}
	return words
}

var allRegisters = [...]int{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29}
