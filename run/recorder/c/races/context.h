// A context is all that a report needs of an access: its thread, place, stack and locks. The shadow keeps only its number.
#pragma once
#include "slot.h"

// The first five are x86.Manner's.
enum manner { PLAIN, ARITHMETIC, MOVE, LOCKED, EXCHANGE, LIBRARY, FREEING };

// What the nop after a check says, and translate/check.go packs.
enum { SIZE_SHIFT = 7, WRITES = 8, MANNER_AT = 4 };

struct access {
    // The address in the copy to which a check returns, or for a hook its own return address.
    const uint8_t *site;
    uintptr_t sp, fp;
    uint8_t manner;
    bool writes;
    bool inconclusive;  // it may be a store that changes nothing, and so is not to stand for the next
    uint32_t context;   // 0 until it is needed
};

// The access that the caller of a hook makes through it.
#define THROUGH_HOOK(manner, writes) (&(struct access){(const uint8_t *)CALLER.pc, CALLER.sp, CALLER.fp, manner, writes, false, 0})

struct context {
    struct entry entry;
    uint32_t id;
    uintptr_t pc;  // just after the start of the instruction, as a return address is
    uint64_t stack;
    uintptr_t locks[NAMED_LOCKS];  // 1 for one that is not remembered
};

enum { CONTEXT_BITS = 22 };

// The part of each context that checks need.
extern struct context_owner {
    uint32_t era;  // the upper half of the clock
    uint16_t slot;
    uint8_t manner;
} context_owners[1 << CONTEXT_BITS];

extern struct context *contexts[1 << CONTEXT_BITS];

// Fills in all but the number, whatever the limits on what is remembered.
void context_describe(struct thread_slot *self, const struct access *access, struct context *context);

uint64_t context_find_callers(struct thread_slot *self, const struct access *access);
uint32_t context_register(struct thread_slot *self, const struct access *access, uint64_t stack, uint64_t key);

INLINE uint64_t context_key(const struct thread_slot *self, uint64_t stack, const uint8_t *site) {
    return (stack + self->locks_key + (self->now >> 32) + ((uintptr_t)site << 16)) * GOLDEN;
}

INLINE uint64_t *context_memo(struct thread_slot *self, uint64_t key) { return &self->contexts[part_of(key, LENGTH(self->contexts))]; }

// The index has used the upper bits of the key, so the memo keeps those below. Returns 0 unless the thread has lately had it.
INLINE uint32_t context_recall(struct thread_slot *self, uint64_t key) {
    uint64_t id = peek(*context_memo(self, key)) ^ key >> 10 << CONTEXT_BITS;
    return id >> CONTEXT_BITS ? 0 : id;
}

// Returns 0 if there is no room for another.
INLINE uint32_t context_of(struct thread_slot *self, struct access *access) {
    if (access->context) return access->context;
    uint64_t stack = self->callers;
    if (!stack || access->manner >= LIBRARY) self->callers = stack = context_find_callers(self, access);
    uint64_t key = context_key(self, stack + (access->manner == FREEING), access->site);
    return access->context = context_recall(self, key) ?: context_register(self, access, stack, key);
}
