// A process that has prepared an object for sharing before its first fork has its children steered with it, as if they
// were threads. After any other first fork there is a process that could wake a waiter unseen.
#include "board.h"

static enum { UNDECIDED, TOGETHER, APART } family;
static __thread struct seat *child_seat;

static int sharing(int is_shared) {
    if (is_shared) replace(family, UNDECIDED, TOGETHER);
    return is_shared;
}

// A shared condition variable needs a shared mutex.
HOOK int pthread_mutexattr_setpshared(void *attributes, int is_shared) { return EXTRA(pthread_mutexattr_setpshared)(attributes, sharing(is_shared)); }
HOOK int pthread_rwlockattr_setpshared(void *attributes, int is_shared) { return EXTRA(pthread_rwlockattr_setpshared)(attributes, sharing(is_shared)); }
HOOK int pthread_barrierattr_setpshared(void *attributes, int is_shared) { return EXTRA(pthread_barrierattr_setpshared)(attributes, sharing(is_shared)); }
HOOK int sem_init(void *semaphore, int is_shared, unsigned value) { return REAL(sem_init)(semaphore, sharing(is_shared), value); }

bool is_among_steered(const void *object) {
    return ask_at((struct request){.op = PROBE, .value = family == TOGETHER, .object = object}, (struct registers){0}) == GO;
}

void perhaps_shared(const void *object) {
    if (family == TOGETHER) is_among_steered(object);
}

// A seat with a routine, whichever it is, makes lockspy wait until the parent has told of the child.
void before_fork(void) {
    replace(family, UNDECIDED, APART);
    child_seat = family == TOGETHER && board_join() ? seat_take((void *)before_fork, NULL) : NULL;
    if (child_seat) seat_set_apart(child_seat);
}

void after_fork_in_parent(void) {
    if (child_seat) ask(.op = CREATE, .sort = THREAD, .value = seat_number(child_seat));
}

void after_fork_in_child(void) { board_enter_child(child_seat); }
