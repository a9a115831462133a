package main

import (
	"runtime"
	"runtime/debug"
)

// lookMB is about what a look at 10,000 threads allocates.
const lookMB = 36

// postponeCollection lets the heap grow to firstMB before the first garbage collection, and by a percentage between
// later ones. A look or a check keeps most of what it allocates, so early collections take much time and find little.
func postponeCollection(firstMB, laterPercent int) {
	const defaultFirstMB = 4 // at 100 percent
	debug.SetGCPercent(100 * firstMB / defaultFirstMB)
	runtime.AddCleanup(new([64]byte), func(percent int) { debug.SetGCPercent(percent) }, laterPercent)
}
