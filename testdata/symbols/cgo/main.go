// A goroutine that rests in C.
package main

/*
#include <sys/prctl.h>
#include <unistd.h>
static __attribute__((noinline)) void on_c(void) {
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0, 0, 0);
	prctl(PR_SET_NAME, "caller", 0, 0, 0);
	if (write(1, "ready\n", 6) == 6) for (;;) pause();
}
*/
import "C"

//go:noinline
func callC() { C.on_c() }

func main() { callC() }
