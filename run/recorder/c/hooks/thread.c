#include "../log.h"
#include "ordering.h"

// Its tail call keeps it off the thread's stack.
static void *begin(void *record) {
    struct thread *self = record;
    self->unwinder.bottom = (uintptr_t)__builtin_dwarf_cfa();
    thread_begin(self);
    return self->routine(self->argument);
}

// Returns the record of the thread to be, or NULL if it is to start unrecorded.
static struct thread *before_creating(void *(*routine)(void *), void *argument) {
    struct thread *child = NULL;
    library_start();  // another library's constructor may run before ours
    RECORD(self) {
        if (!(child = thread_new())) continue;
        child->routine = routine;
        child->argument = argument;
        store(threaded, true);
        log_with_holds(self, (struct event){.kind = EVENT_CREATE, .value = child->number});
        thread_note_sharing(self);
    }
    return child;
}

static int after_creating(struct thread *child, int result) {
    if (result) RECORD(self) thread_recycle(child);
    return result;
}

HOOK int pthread_create(uintptr_t *handle, const void *attributes, void *(*routine)(void *), void *argument) {
    struct thread *child = before_creating(routine, argument);
    if (!child) return REAL(pthread_create)(handle, attributes, routine, argument);
    return after_creating(child, REAL(pthread_create)(handle, attributes, begin, child));
}

// The routine returns an int, in the register that begin hands on.
HOOK_SINCE(2.28, int, thrd_create)(uintptr_t *handle, void *(*routine)(void *), void *argument) {
    struct thread *child = before_creating(routine, argument);
    if (!child) return REAL(thrd_create)(handle, routine, argument);
    return after_creating(child, REAL(thrd_create)(handle, begin, child));
}

// Once a thread is joined, its handle may be another's at any moment.
static uint64_t before_joining(uintptr_t handle, struct registers caller) {
    RECORD(self) log_write(&(struct event){.kind = EVENT_JOINING, .thread = self->number, .object = handle}, NULL);
    return before_waiting(caller);
}

#define JOIN(handle, timed, call)                                   \
    uint64_t stack = before_joining(handle, CALLER);                \
    int result = call;                                              \
    if (!result) after_waiting(EVENT_JOINED, handle, stack, timed); \
    return result

HOOK int pthread_join(uintptr_t handle, void **value) { JOIN(handle, false, REAL(pthread_join)(handle, value)); }

HOOK_SINCE(2.28, int, thrd_join)(uintptr_t handle, int *value) { JOIN(handle, false, REAL(thrd_join)(handle, value)); }

HOOK int pthread_tryjoin_np(uintptr_t handle, void **value) { JOIN(handle, true, REAL(pthread_tryjoin_np)(handle, value)); }

HOOK int pthread_timedjoin_np(uintptr_t handle, void **value, deadline until) { JOIN(handle, true, REAL(pthread_timedjoin_np)(handle, value, until)); }

HOOK_SINCE(2.31, int, pthread_clockjoin_np)(uintptr_t handle, void **value, int clock, deadline until) {
    JOIN(handle, true, REAL(pthread_clockjoin_np)(handle, value, clock, until));
}
