#include "context.h"

#include "code.h"

struct context_owner context_owners[1 << CONTEXT_BITS];
struct context *contexts[1 << CONTEXT_BITS];

static uint32_t count;

enum { NO_STACK = 1 };

// Recursion can make stacks without end. Past a limit, new contexts have only their place.
static bool has_room_for_stacks(void) {
    enum { ALONE = 1 << 15, MOST = 1 << 19 };
    return peek(count) < (peek(slot_count) > 1 ? MOST : ALONE);
}

static uintptr_t original_pc(struct thread_slot *self, const struct access *access) {
    if (access->manner >= LIBRARY) return (uintptr_t)access->site;
    struct known_site *known = &self->sites[(uintptr_t)access->site / 8 % LENGTH(self->sites)];
    if (unlikely(known->site != access->site)) {
        const struct code *code = code_copied_to((uintptr_t)access->site);
        *known = (struct known_site){access->site, code->bias + code_place_of_copy(code, (uintptr_t)access->site)->original + 1};
    }
    return known->pc;
}

INLINE uint64_t stack_at(struct thread_slot *self, const struct access *access) {
    return stack_identify(&self->unwinder, recorder_thread(), (struct registers){original_pc(self, access), access->sp, access->fp});
}

// The stack serves every access until the next call or return. lockspy puts each one's own place at its top.
OUT_OF_LINE uint64_t context_find_callers(struct thread_slot *self, const struct access *access) {
    slot_reach(self, access->sp);
    return (likely(has_room_for_stacks()) ? stack_at(self, access) : 0) ?: NO_STACK;
}

static void note_locks(const struct thread_slot *self, struct context *context, bool in_full) {
    for (uint32_t i = 0; i < NAMED_LOCKS; i++) {
        const struct held *held = i < self->depth ? &self->held[self->depth - 1 - i] : NULL;
        context->locks[i] = !held ? 0 : held->named || in_full ? held->address : 1;
    }
}

void context_describe(struct thread_slot *self, const struct access *access, struct context *context) {
    *context = (struct context){.pc = original_pc(self, access), .stack = stack_at(self, access)};
    note_locks(self, context, true);
}

OUT_OF_LINE uint32_t context_register(struct thread_slot *self, const struct access *access, uint64_t stack, uint64_t key) {
    static struct table tables[4];
    uint64_t everywhere = mix(key, self->number);
    struct table *table = &tables[everywhere >> 62];
    struct context *context = table_find(table, everywhere);
    if (!context) {
        uint32_t id = peek(count) < LENGTH(contexts) ? increment(count) : LENGTH(contexts);
        if (id >= LENGTH(contexts) || !(context = allocate(self, sizeof *context))) return 0;
        *context = (struct context){.id = id, .pc = original_pc(self, access), .stack = stack};
        note_locks(self, context, false);
        context_owners[id] = (struct context_owner){self->now >> 32, self->number, access->manner};
        store(contexts[id], context);
        table_add(table, &context->entry, everywhere);
    }
    *context_memo(self, key) = key >> 10 << CONTEXT_BITS | context->id;
    return context->id;
}
