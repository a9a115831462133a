// A slot is a thread's state, and its index in every vector clock. gs points at it. It is reused once its thread has ended.
//
// The C code here runs in two ways: stubs and the kernel call its original, and hooks run in the library's own copy.
#pragma once
#include "../stack/table.h"
#include "layout.h"

enum { SLOTS = 1 << 16, NAMED_LOCKS = 3 };

// What a stub has pushed.
struct saved {
    uintptr_t r11, r10, r9, r8, rdi, rsi, rbx, rdx, rcx, rax, flags;
    uintptr_t above[];
};

// One of the threads that have had a slot.
struct occupant {
    struct occupant *earlier;
    uint64_t since, tid, name[2];
};

struct thread_slot {
    struct thread_slot *self;
    uint64_t stamp;  // what a filter is compared with: see shadow.c
    struct chunk **directory;
    struct route **routes;
    uint64_t callers;  // the ID of the stack, or 0 after a call or a return
    const void *entries[5];
    struct scratch {  // a signal handler must leave this as it found it
        uintptr_t registers[6];
        long call;
        uintptr_t locked_address;
    } scratch;
    uint64_t lock_stamp;  // as stamp, for its innermost lock
    uint64_t masks[8][8];

    uint32_t number;
    uint32_t window;
    uint64_t now;  // its own clock. Accesses with the same one make an epoch
    uint64_t locks_key;
    uint32_t busy;
    uint32_t joining;     // odd while its vector clock changes
    uint32_t checks;      // counts those that were not quick
    uint32_t generation;  // of the code, when it last began to run natively
    bool must_sync;       // it is to call clock_sync before its next access
    bool is_native;       // it runs code without a copy, which may synchronise
    bool in_vfork;        // a child of vfork runs in this slot
    bool finished;
    uint64_t deferred;  // a bit for each signal that waits until it is no longer busy
    uint64_t next_review;
    struct order *awaited;

    struct occupant *occupant;
    uintptr_t handle, stack_top, stack_low;
    struct thread_slot *child;  // of the thread that it is starting

    uint32_t depth;
    struct held {
        uintptr_t address;
        struct order *order;
        uint64_t stamp;
        bool shared, named;
    } held[64];

    uint64_t contexts[4096];  // the upper bits of a key, and a number
    struct known_site {
        const void *site;
        uintptr_t pc;
    } sites[512];
    struct unwinder unwinder;
    uint64_t clock[SLOTS];
};

extern struct thread_slot *slots[SLOTS];
extern uint32_t slot_count;

// NULL in a thread that has never run translated code, whose gs is not its own.
extern __thread struct thread_slot *own_slot;

// Written in C, this is a load from address 0, and gcc then drops some stores through the result as dead.
INLINE struct thread_slot *current(void) {
    struct thread_slot *self;
    __asm__ volatile("mov %%gs:0, %0" : "=r"(self));
    return self;
}

void signals_resume(struct thread_slot *self);

// Signals wait for the end of such a section, since their handlers are checked too.
INLINE void slot_enter(struct thread_slot *self) {
    self->busy++;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

INLINE void slot_leave(struct thread_slot *self) {
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    self->busy--;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    if (unlikely(self->deferred) && !self->busy) signals_resume(self);
}

#define BUSY(self) for (struct thread_slot *self = current(), *once = (slot_enter(self), self); once; slot_leave(self), once = NULL)

// Notes how far the thread's own stack has grown.
INLINE void slot_reach(struct thread_slot *self, uintptr_t sp) {
    enum { LARGEST_STACK = 256 << 20 };
    if (unlikely(sp < self->stack_low) && self->stack_top - sp < LARGEST_STACK) self->stack_low = sp;
}

// A spin lock that no child of fork finds held.
void guard_take(uint32_t *guard);
INLINE void guard_drop(uint32_t *guard) { store(*guard, 0); }

// Returns zeroed memory that is never freed, or stops checking and returns NULL.
void *allocate(struct thread_slot *self, size_t size);

// The number under which the recorder's events about this process are logged.
uint32_t recorder_thread(void);

// Gives the first thread its slot.
struct thread_slot *slot_first(void);

// The three sides of a clone that makes a thread. slot_begin returns whether the caller is that thread.
bool slot_prepare(struct thread_slot *parent, uintptr_t sp, uintptr_t handle);
bool slot_begin(uintptr_t sp);
void slot_prepared(struct thread_slot *parent, bool started);

// Leaves the slot to another thread. The caller must touch it no more.
void slot_end(struct thread_slot *self);

void slot_after_fork(struct thread_slot *self);
