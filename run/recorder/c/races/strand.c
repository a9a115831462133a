#include "strand.h"

#include "../calls.h"
#include "../threads.h"
#include "code.h"
#include "kernel.h"
#include "order.h"
#include "shadow.h"
#include "window.h"

_Static_assert(offsetof(struct strand, callers) == AT_CALLERS && offsetof(struct strand, scratch) == AT_RAX && offsetof(struct strand, masks) == AT_MASKS, "see layout.h");

struct strand *strands[STRANDS];
uint32_t strand_count;
__thread struct strand *own_strand;

static uint32_t generation = 1;  // of forks
static uint32_t strands_guard, unborn, first_recorded;

void guard_take(uint32_t *guard) {
    enum { SPINS = 100 };
    for (unsigned tries = 0, rounds = 0; peek(*guard) == generation || __atomic_exchange_n(guard, generation, __ATOMIC_ACQUIRE) == generation; tries++)
        if (tries < SPINS) relax();
        else if (!wait_briefly(&rounds)) return;  // its holder is suspended. What it guards can stand two writers
}

void *allocate(struct strand *self, size_t size) {
    void *memory = size < PAGE ? table_allocate(&self->unwinder, WORDS(size) * 8) : pages_take(size);
    if (!memory) store(checking, false);  // the recording has ended, and so the next review stops it for good
    return memory;
}

uint32_t recorder_thread(void) { return this_thread && this_thread->number ? this_thread->number : first_recorded; }

static struct strand *strand_new(void) {
    struct strand *strand = strand_count < STRANDS ? pages_take(sizeof *strand) : NULL;
    if (!strand) return NULL;
    strand->self = strand;
    strand->number = strand_count;
    strand->routes = routes;
    const void *entries[] = {shadow_check, route_find, before_system_call, after_system_call, shadow_check_sweep};
    memcpy(strand->entries, entries, sizeof entries);
    shadow_equip(strand);
    // Strands start far apart, so that the low half of a clock tells whose epoch it is.
    strand->now = (uint32_t)(strand->number * 0x9e3779b9) >> 1;
    strands[strand_count] = strand;
    store(strand_count, strand_count + 1);
    return strand;
}

// A new thread counts as coming after the earlier ones in its strand. That is true if its parent knows of their end.
// Otherwise it may hide a race, and so is put up with only to keep the clocks short.
static struct strand *strand_vacant(const struct strand *parent) {
    enum { PLENTY = 256 };
    static uint32_t last;
    for (uint32_t i = 0; i < strand_count; i++)
        if (load(strands[i]->finished) && parent->clock[i] + 1 >= strands[i]->now) return strands[i];
    for (uint32_t i = 0; strand_count >= PLENTY && i < strand_count; i++)
        if (load(strands[++last % strand_count]->finished)) return strands[last % strand_count];
    return strand_new();
}

static bool begin_life(struct strand *strand, uintptr_t sp, uintptr_t handle) {
    struct life *life = allocate(strand, sizeof *life);
    if (!life) return false;
    clock_tick(strand);
    *life = (struct life){.earlier = strand->life, .since = strand->now};
    store(strand->life, life);
    strand->handle = handle;
    strand->stack_top = strand->stack_low = sp;
    strand->callers = strand->locks_key = strand->deferred = strand->depth = strand->busy = strand->unseen = strand->lending = 0;
    strand->awaited = NULL;
    strand->lock_stamp = NO_STAMP;
    return true;
}

static void move_in(struct strand *self) {
    enum { SET_GS = 0x1001 };
    system_call(SYS_arch_prctl, SET_GS, self);
    if (self->handle) own_strand = self;
    self->life->tid = kernel(GET_TID);
}

struct strand *strand_first(void) {
    RECORD(recorded) first_recorded = recorded->number;
    struct strand *self = strand_new();
    // The program's name lies at the very top of the stack.
    if (!self || !begin_life(self, getauxval(AT_EXECFN), pthread_self())) return NULL;
    move_in(self);
    return self;
}

bool strand_prepare(struct strand *parent, uintptr_t sp, uintptr_t handle) {
    guard_take(&strands_guard);
    struct strand *child = strand_vacant(parent);
    if (child) child->finished = false;
    guard_drop(&strands_guard);
    if (!child || !begin_life(child, sp, handle)) return false;
    window_open_to_threads();
    if (peek(parent->disturbed)) clock_catch_up(parent);
    acquire(REQUESTS, PROCESS);
    clock_learn(child, parent, parent->now);
    clock_tick(parent);
    clock_disturb(child);
    parent->child = child;
    increment(unborn);
    return true;
}

// The new thread still has its parent's gs, and the parent has gone on. So it knows its strand by its stack.
bool strand_begin(uintptr_t sp) {
    for (uint32_t i = load(unborn) ? load(strand_count) : 0; i--;) {
        struct strand *strand = strands[i];
        if (strand->stack_top != sp || strand->finished || !strand->life || strand->life->tid) continue;
        move_in(strand);
        __atomic_sub_fetch(&unborn, 1, __ATOMIC_RELEASE);
        return true;
    }
    return false;
}

void strand_prepared(struct strand *parent, bool started) {
    if (!started) {
        __atomic_sub_fetch(&unborn, 1, __ATOMIC_RELEASE);
        store(parent->child->finished, true);
    }
    parent->child = NULL;
}

void strand_end(struct strand *self) {
    enum { LARGEST_TLS = 64 << 20 };
    kernel(GET_NAME, self->life->name);
    order_release(self, order_of(self, self->handle, THREAD_END));
    // Another thread will get this stack, and the thread-locals above it.
    uintptr_t low = self->stack_low - RED_ZONE, top = self->handle - self->stack_top < LARGEST_TLS ? self->handle : self->stack_top;
    shadow_clear(low, top - low);
    own_strand = NULL;
    store(self->finished, true);
}

void strand_after_fork(struct strand *self) {
    generation++;
    unborn = 0;
    for (uint32_t i = 0; i < strand_count; i++)
        if (strands[i] != self) strands[i]->finished = true, strands[i]->joining = 0;
    self->life->tid = kernel(GET_TID);
    window_after_fork();
}
