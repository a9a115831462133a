#include "slot.h"

#include "../calls.h"
#include "../threads.h"
#include "code.h"
#include "kernel.h"
#include "order.h"
#include "shadow.h"
#include "window.h"

_Static_assert(offsetof(struct thread_slot, callers) == AT_CALLERS && offsetof(struct thread_slot, scratch) == AT_RAX && offsetof(struct thread_slot, masks) == AT_MASKS, "see layout.h");

struct thread_slot *slots[SLOTS];
uint32_t slot_count;
__thread struct thread_slot *own_slot;

static uint32_t generation = 1;  // of forks
static uint32_t slots_guard, starting_count, first_recorded;

void guard_take(uint32_t *guard) {
    enum { SPINS = 100 };
    for (unsigned tries = 0, rounds = 0; peek(*guard) == generation || __atomic_exchange_n(guard, generation, __ATOMIC_ACQUIRE) == generation; tries++)
        if (tries < SPINS) relax();
        else if (!wait_briefly(&rounds)) return;  // its holder is suspended. What it guards can stand two writers
}

void *allocate(struct thread_slot *self, size_t size) {
    void *memory = size < PAGE ? table_allocate(&self->unwinder, WORDS(size) * 8) : pages_take(size);
    if (!memory) store(checking, false);  // the recording has ended, and so the next review stops it for good
    return memory;
}

uint32_t recorder_thread(void) { return this_thread && this_thread->number ? this_thread->number : first_recorded; }

static struct thread_slot *slot_new(void) {
    struct thread_slot *slot = slot_count < SLOTS ? pages_take(sizeof *slot) : NULL;
    if (!slot) return NULL;
    slot->self = slot;
    slot->number = slot_count;
    slot->routes = routes;
    const void *entries[] = {shadow_check, route_find, before_system_call, after_system_call, shadow_check_string_op};
    memcpy(slot->entries, entries, sizeof entries);
    shadow_attach(slot);
    // Slots start far apart, so that the low half of a clock tells whose epoch it is.
    slot->now = (uint32_t)(slot->number * 0x9e3779b9) >> 1;
    slots[slot_count] = slot;
    store(slot_count, slot_count + 1);
    return slot;
}

// A new thread counts as coming after the earlier ones in its slot, which is true if its parent knows of their end.
// Any other slot may hide a race, so it is reused only when there are many, to keep the clocks short.
static struct thread_slot *slot_vacant(const struct thread_slot *parent) {
    enum { PLENTY = 256 };
    static uint32_t last;
    for (uint32_t i = 0; i < slot_count; i++)
        if (load(slots[i]->finished) && parent->clock[i] + 1 >= slots[i]->now) return slots[i];
    for (uint32_t i = 0; slot_count >= PLENTY && i < slot_count; i++)
        if (load(slots[++last % slot_count]->finished)) return slots[last % slot_count];
    return slot_new();
}

static bool add_occupant(struct thread_slot *slot, uintptr_t sp, uintptr_t handle) {
    struct occupant *occupant = allocate(slot, sizeof *occupant);
    if (!occupant) return false;
    clock_tick(slot);
    *occupant = (struct occupant){.earlier = slot->occupant, .since = slot->now};
    store(slot->occupant, occupant);
    slot->handle = handle;
    slot->stack_top = slot->stack_low = sp;
    slot->callers = slot->locks_key = slot->deferred = slot->depth = slot->busy = slot->is_native = slot->in_vfork = 0;
    slot->awaited = NULL;
    slot->lock_stamp = NO_STAMP;
    return true;
}

static void attach_thread(struct thread_slot *self) {
    enum { SET_GS = 0x1001 };
    system_call(SYS_arch_prctl, SET_GS, self);
    if (self->handle) own_slot = self;
    self->occupant->tid = kernel(GET_TID);
}

struct thread_slot *slot_first(void) {
    RECORD(recorded) first_recorded = recorded->number;
    struct thread_slot *self = slot_new();
    // The program's name lies at the very top of the stack.
    if (!self || !add_occupant(self, getauxval(AT_EXECFN), pthread_self())) return NULL;
    attach_thread(self);
    return self;
}

bool slot_prepare(struct thread_slot *parent, uintptr_t sp, uintptr_t handle) {
    guard_take(&slots_guard);
    struct thread_slot *child = slot_vacant(parent);
    if (child) child->finished = false;
    guard_drop(&slots_guard);
    if (!child || !add_occupant(child, sp, handle)) return false;
    window_open_to_threads();
    if (peek(parent->must_sync)) clock_sync(parent);
    acquire(REQUESTS, PROCESS);
    clock_learn(child, parent, parent->now);
    clock_tick(parent);
    clock_request_sync(child);
    parent->child = child;
    increment(starting_count);
    return true;
}

// The new thread still has its parent's gs, and the parent may have started another since. So it finds its slot by its stack.
bool slot_begin(uintptr_t sp) {
    for (uint32_t i = load(starting_count) ? load(slot_count) : 0; i--;) {
        struct thread_slot *slot = slots[i];
        if (slot->stack_top != sp || slot->finished || !slot->occupant || slot->occupant->tid) continue;
        attach_thread(slot);
        __atomic_sub_fetch(&starting_count, 1, __ATOMIC_RELEASE);
        return true;
    }
    return false;
}

void slot_prepared(struct thread_slot *parent, bool started) {
    if (!started) {
        __atomic_sub_fetch(&starting_count, 1, __ATOMIC_RELEASE);
        store(parent->child->finished, true);
    }
    parent->child = NULL;
}

void slot_end(struct thread_slot *self) {
    enum { LARGEST_TLS = 64 << 20 };
    kernel(GET_NAME, self->occupant->name);
    order_release(self, order_of(self, self->handle, THREAD_END));
    // Another thread will get this stack, and the thread-locals above it.
    uintptr_t low = self->stack_low - RED_ZONE, top = self->handle - self->stack_top < LARGEST_TLS ? self->handle : self->stack_top;
    shadow_clear(low, top - low);
    own_slot = NULL;
    store(self->finished, true);
}

void slot_after_fork(struct thread_slot *self) {
    generation++;
    starting_count = 0;
    for (uint32_t i = 0; i < slot_count; i++)
        if (slots[i] != self) slots[i]->finished = true, slots[i]->joining = 0;
    self->occupant->tid = kernel(GET_TID);
    window_after_fork();
}
