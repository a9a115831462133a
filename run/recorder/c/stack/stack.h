// Identifies the stack of each call. A return address would not do: behind a wrapper,
// or std::mutex, all locks are taken at the same one.
//
// The first call from a place is unwound by its tables. A later one only checks that the
// same return addresses lie at the same distances from the stack pointer.
#pragma once
#include "../system.h"

enum { FRAMES = 16 };

struct registers {
    uintptr_t pc, sp, fp;
};

// The registers of whoever called the hook that uses this.
#define CALLER ((struct registers){(uintptr_t)__builtin_return_address(0), (uintptr_t)__builtin_dwarf_cfa(), *(uintptr_t *)__builtin_frame_address(0)})

// On arm64 the bits above an address may sign it.
INLINE uintptr_t unsigned_pc(uintptr_t pc) {
#ifdef __aarch64__
    pc &= (1ul << 48) - 1;
#endif
    return pc;
}

// The head of all that is kept in a table of table.h.
struct entry {
    struct entry *next;
    uint64_t key;
};

struct stack {
    struct entry entry;
    uint64_t id;  // the same in every process and every run of the same files
    struct slot {  // those that tell it from others, and then an empty one
        uintptr_t distance, pc;
    } slots[];
};

struct unwinder {
    uintptr_t bottom;  // the end of the frame of the thread's routine, or 0; those beyond it never change
    char *spare, *spare_end;
    uintptr_t readable_pages[32];
    struct recent {
        uint64_t key;
        const struct stack *stack;
    } recent[512][4];
};

// Counts the times that code may have been unloaded.
extern uint32_t code_generation;

const struct stack *stack_unwind(struct unwinder *unwinder, uint32_t thread, uintptr_t pc, uintptr_t sp, uintptr_t fp);

INLINE bool stack_is_at(const struct stack *stack, uintptr_t sp) {
    for (const struct slot *slot = stack->slots; slot->pc; slot++)
        if (unlikely(unsigned_pc(*(uintptr_t *)(sp + slot->distance)) != slot->pc)) return false;
    return true;
}

// Hashes where a call comes from. A stack that the thread has had there may be tried with stack_is_at, until code is unloaded.
INLINE uint64_t place_of(struct registers caller) { return caller.sp * 0x7feb352d + caller.pc; }

INLINE struct recent *recent_for(struct unwinder *unwinder, struct registers caller) {
    return unwinder->recent[part_of(place_of(caller) * GOLDEN, LENGTH(unwinder->recent))];
}

INLINE uint64_t recent_key(uint32_t thread, struct registers caller) { return place_of(caller) * GOLDEN + ((uint64_t)peek(code_generation) << 32 | thread); }

// Returns NULL only if memory has run out.
INLINE const struct stack *stack_find(struct unwinder *unwinder, uint32_t thread, struct registers caller) {
    uint64_t key = recent_key(thread, caller);
    const struct recent *recent = recent_for(unwinder, caller);
    for (size_t way = 0; way < LENGTH(*unwinder->recent); way++, recent++)
        if (likely(recent->key == key) && likely(stack_is_at(recent->stack, caller.sp))) return recent->stack;
    return stack_unwind(unwinder, thread, caller.pc, caller.sp, caller.fp);
}

INLINE uint64_t stack_identify(struct unwinder *unwinder, uint32_t thread, struct registers caller) {
    const struct stack *stack = stack_find(unwinder, thread, caller);
    return likely(stack) ? stack->id : 0;
}
