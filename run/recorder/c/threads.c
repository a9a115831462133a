#include "threads.h"

#include "calls.h"
#include "log.h"
#include "name.h"
#include "real.h"

__thread struct thread *this_thread;
struct thread *thread_places[UINT16_MAX];
bool threaded;

// The number of the process's first thread, or 0 until that has been logged.
static uint32_t process;
static uint32_t parent_process;
static long first_thread_id;
static unsigned exit_key;

static latch spares_latch;
static struct thread *spares;

// Stands in for a thread while it has no record, and is always busy.
static struct thread absent;

// A record is never unmapped, because locks refer to their first user.
struct thread *thread_new(void) {
    if (!latch_take(&spares_latch)) return NULL;
    struct thread *thread = spares;
    if (thread) spares = thread->next_spare;
    latch_drop(&spares_latch);
    if (!thread) {
        if (!(thread = pages_take(sizeof *thread))) return NULL;
        thread->holds = thread->first_holds + 1;
        thread->last = thread->first_holds + LENGTH(thread->first_holds) - 1;
        static uint32_t records;
        uint32_t place = increment(records);
        if (place < LENGTH(thread_places)) thread_places[thread->place = place] = thread;
    }
    thread->number = log_new_thread();
    thread->process = process;
    thread->busy = false;
    thread->epoch = thread->shared_epoch = 1;
    thread->pinned = thread->next = thread->holds;
    thread->logged_depth = thread->requests = thread->exit_rounds = 0;
    *thread->next = (struct hold){0};
    thread_forget_calls(thread);
    memset(thread->signals, 0, sizeof thread->signals);
    thread->unwinder.bottom = 0;
    seen_reset(&thread->seen);
    return thread;
}

void thread_recycle(struct thread *thread) {
    if (!latch_take(&spares_latch)) return;
    thread->next_spare = spares;
    spares = thread;
    latch_drop(&spares_latch);
}

void thread_log_name(const struct thread *self) {
    uint64_t name[2] = {0};
    if (!name_read(name)) return;
    log_write(&(struct event){.kind = EVENT_NAME, .words = LENGTH(name), .thread = self->number}, name);
}

// The ID of a thread's clock is made from the one that libc has for it.
static long thread_id(void) {
    int tid = kernel(GET_TID), clock;
    return tid == FORBIDDEN && !pthread_getcpuclockid(pthread_self(), &clock) ? ~clock >> 3 : tid;
}

static long process_id(void) {
    long pid = kernel(GET_PID);
    return pid == FORBIDDEN ? first_thread_id : pid;
}

static void announce(struct thread *self) {
    if (replace(process, 0, self->number))
        log_write(&(struct event){.kind = EVENT_PROCESS, .thread = self->number, .object = process_id(), .value = parent_process}, NULL);
    else
        store(threaded, true);
    self->process = process;
    const uint64_t details[] = {process, (uintptr_t)self};
    log_write(&(struct event){.kind = EVENT_START, .words = LENGTH(details), .thread = self->number, .epoch = self->epoch,
                              .object = pthread_self(), .value = thread_id()}, details);
    thread_log_name(self);
}

void thread_begin(struct thread *self) {
    this_thread = &absent;
    announce(self);
    pthread_setspecific(exit_key, self);
    this_thread = self;
}

// For the first thread, and those that libc starts by itself.
OUT_OF_LINE struct thread *thread_adopt(void) {
    if (!load(recording)) return NULL;
    this_thread = &absent;
    struct thread *self = thread_new();
    if (self) thread_begin(self);
    return self;
}

OUT_OF_LINE void thread_observe(struct thread *self) {
    log_learning(self, (struct event){.kind = EVENT_OBSERVE, .object = (uintptr_t)self->unobserved});
    self->unobserved = NULL;
}

// The program's own destructors may lock, so this one waits for their last round.
static void at_thread_exit(void *record) {
    enum { DESTRUCTOR_ROUNDS = 4 };
    struct thread *self = record;
    if (++self->exit_rounds < DESTRUCTOR_ROUNDS - 1) {
        pthread_setspecific(exit_key, self);
        return;
    }
    this_thread = &absent;
    if (self->unobserved) thread_observe(self);
    thread_log_name(self);
    log_with_holds(self, (struct event){.kind = EVENT_EXIT});
    thread_recycle(self);
}

// Fork handlers that were registered before ours run between these, in parent and child
// alike. They go unrecorded, since the child has no number of its own until the last.
static __thread struct thread *forking;

static void before_fork(void) {
    forking = this_thread;
    this_thread = &absent;
}

static void after_fork_in_parent(void) { this_thread = forking; }

static void after_fork_in_child(void) {
    calls_after_fork();
    first_thread_id = thread_id();
    if (process) parent_process = process;
    process = 0;
    threaded = false;
    spares = NULL;
    spares_latch = 0;
    locks_after_fork();
    struct thread *self = forking;
    if (self && self != &absent) {
        self->number = log_new_thread();
        self->backlog.latch = self->backlog.count = self->logged_depth = 0;
        thread_forget_calls(self);
        seen_reset(&self->seen);
        announce(self);
    }
    this_thread = self;
}

__attribute__((constructor)) void library_start(void) {
    if (!log_start() || pthread_key_create(&exit_key, at_thread_exit)) return;
    if (real_atfork(before_fork, after_fork_in_parent, after_fork_in_child)) return;
    first_thread_id = thread_id();
    absent.busy = true;
    store(recording, true);
#ifdef RACES
    races_start();
#endif
}
