// A strand is a place in every vector clock. One thread after another lives in it, and gs points at it.
//
// The C code here runs in two ways. Stubs and the kernel call it as it is, and hooks run in the library's own copy.
#pragma once
#include "../stack/table.h"
#include "layout.h"

enum { STRANDS = 1 << 16, NAMED_LOCKS = 3 };

// What a stub has pushed.
struct saved {
    uintptr_t r11, r10, r9, r8, rdi, rsi, rbx, rdx, rcx, rax, flags;
    uintptr_t above[];
};

// One of the threads that have lived in a strand.
struct life {
    struct life *earlier;
    uint64_t since, tid, name[2];
};

struct strand {
    struct strand *self;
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
    uint32_t joining;  // odd while its vector clock changes
    uint32_t checks;      // counts those that were not quick
    uint32_t generation;  // of the code, when it last left for an excursion
    bool disturbed;  // it is to catch up before its next access
    bool unseen;     // on an excursion that may synchronise
    bool lending;    // its memory, to a child of vfork
    bool finished;
    uint64_t deferred;  // signals
    uint64_t next_review;
    struct order *awaited;

    struct life *life;
    uintptr_t handle, stack_top, stack_low;
    struct strand *child;  // that it is starting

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
    uint64_t clock[STRANDS];
};

extern struct strand *strands[STRANDS];
extern uint32_t strand_count;

// NULL in a thread that has never run translated code, whose gs is not its own.
extern __thread struct strand *own_strand;

INLINE struct strand *current(void) { return *(struct strand *volatile __seg_gs *)0; }

void signals_resume(struct strand *self);

// Signals wait for the end of such a section, since their handlers are checked too.
INLINE void strand_enter(struct strand *self) {
    self->busy++;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

INLINE void strand_leave(struct strand *self) {
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    self->busy--;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    if (unlikely(self->deferred) && !self->busy) signals_resume(self);
}

#define BUSY(self) for (struct strand *self = current(), *once = (strand_enter(self), self); once; strand_leave(self), once = NULL)

// Notes how far the thread's own stack has grown.
INLINE void strand_reach(struct strand *self, uintptr_t sp) {
    enum { LARGEST_STACK = 256 << 20 };
    if (unlikely(sp < self->stack_low) && self->stack_top - sp < LARGEST_STACK) self->stack_low = sp;
}

// A spin lock that no child of fork finds held.
void guard_take(uint32_t *guard);
INLINE void guard_drop(uint32_t *guard) { store(*guard, 0); }

// Returns zeroed memory for good, or stops checking and returns NULL.
void *allocate(struct strand *self, size_t size);

// The number under which the recorder's events about this process are logged.
uint32_t recorder_thread(void);

// Gives the first thread its strand.
struct strand *strand_first(void);

// The three sides of a clone that makes a thread. strand_begin returns whether the caller is that thread.
bool strand_prepare(struct strand *parent, uintptr_t sp, uintptr_t handle);
bool strand_begin(uintptr_t sp);
void strand_prepared(struct strand *parent, bool started);

// Leaves the strand to another thread. The caller must touch it no more.
void strand_end(struct strand *self);

void strand_after_fork(struct strand *self);
