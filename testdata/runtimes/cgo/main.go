// Two goroutines deadlock on pthread mutexes in C, while Go's own threads idle on futexes.
package main

/*
#include <pthread.h>
#include <sys/prctl.h>

pthread_mutex_t locks[2] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};
static pthread_barrier_t gate;

static void set_up(void) {
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0, 0, 0);
	pthread_barrier_init(&gate, 0, 2);
}

__attribute__((noinline)) int take_both(int side) {
	prctl(PR_SET_NAME, side ? "right" : "left");
	pthread_mutex_lock(&locks[side]);
	pthread_barrier_wait(&gate);
	return pthread_mutex_lock(&locks[!side]) + 1;
}
*/
import "C"

import "fmt"

func main() {
	C.set_up()
	go func() { C.take_both(0) }()
	fmt.Println("ready")
	C.take_both(1)
}
