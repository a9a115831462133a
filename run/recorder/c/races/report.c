#include "report.h"

#include "../log.h"
#include "code.h"
#include "descriptors.h"
#include "heap.h"
#include "kernel.h"

// An address, as an offset in its module if it has one.
struct location {
    uint64_t module, offset;
};

struct side {
    struct location pc;
    uint64_t stack, tid, name[2], manner, flags;
    struct location locks[NAMED_LOCKS];
};

enum region { ELSEWHERE, IN_MODULE, IN_HEAP, IN_STACK, IN_THREAD_LOCALS, IN_DESCRIPTORS };

// trace/race.go reads it.
struct pair {
    uint64_t pid, name[2], in_lock, region;
    struct location object;  // for the heap, module is the size of the block
    struct side sides[2], owner;
    struct location constant;  // that the word points at, if any: it may be a table of virtual functions
};

static char *append_number(char *to, uint64_t number) {
    if (number >= 10) to = append_number(to, number / 10);
    *to = '0' + number % 10;
    return to + 1;
}

static void read_name(uint64_t tid, uint64_t name[2]) {
    char path[48] = "/proc/self/task/";
    memcpy(append_number(path + sizeof "/proc/self/task/" - 1, tid), "/comm", sizeof "/comm");
    long fd = kernel(OPEN_MODULE, path);
    if (fd < 0) return;
    name[0] = name[1] = 0;
    long length = kernel(READ, fd, name, 2 * sizeof *name);
    if (length > 0) ((char *)name)[length - 1] = 0;
    kernel(CLOSE, fd);
}

void report_process_name(uint64_t name[2]) { read_name(kernel(GET_PID), name); }

static struct location locate(struct thread_slot *self, uintptr_t address) {
    const struct module *module = address > PAGE ? module_at(&self->unwinder, recorder_thread(), address) : NULL;
    return module ? (struct location){module->id, address - module->bias} : (struct location){0, address};
}

static void name_thread(struct side *side, const struct thread_slot *slot, uint64_t epoch) {
    const struct occupant *occupant = load(slot->occupant);
    while (occupant->since > epoch && occupant->earlier) occupant = occupant->earlier;
    side->tid = occupant->tid;
    memcpy(side->name, occupant->name, sizeof side->name);
    if (!occupant->name[0]) read_name(occupant->tid, side->name);
}

// The module may have been unloaded since.
static struct location locate_code(struct thread_slot *self, uintptr_t pc) {
    struct location found = locate(self, pc - 1);
    for (const struct code *code = load(modules); code && !found.module; code = code->next)
        if (code->image && pc - 1 - code->start < code->image->end - code->image->start) found = (struct location){code->module->id, pc - 1 - code->bias};
    return (struct location){found.module, found.offset + 1};
}

static void describe(struct thread_slot *self, struct side *side, const struct context *context) {
    side->pc = locate_code(self, context->pc);
    side->stack = context->stack;
    for (int i = 0; i < NAMED_LOCKS; i++) side->locks[i] = locate(self, context->locks[i]);
}

static enum region find_in_threads(struct pair *pair, uintptr_t address) {
    enum { FIRST_THREAD_LOCALS = 4 * PAGE, LARGEST_THREAD_LOCALS = 64 << 20 };
    for (uint32_t i = 0; i < load(slot_count); i++) {
        const struct thread_slot *slot = slots[i];
        uintptr_t locals = slot->handle - slot->stack_top < LARGEST_THREAD_LOCALS ? slot->stack_top : slot->handle - FIRST_THREAD_LOCALS;
        bool in_stack = address >= slot->stack_low - PAGE && address < slot->stack_top;
        if (slot->finished || !slot->occupant || !(in_stack || (address >= locals && address < slot->handle))) continue;
        name_thread(&pair->owner, slot, UINT64_MAX);
        return in_stack ? IN_STACK : IN_THREAD_LOCALS;
    }
    return ELSEWHERE;
}

static enum region find_object(struct thread_slot *self, struct pair *pair, uintptr_t address) {
    pair->object.offset = (address - (uintptr_t)descriptor_words) / sizeof *descriptor_words;
    if (pair->object.offset < DESCRIPTOR_WORDS) return IN_DESCRIPTORS;
    if ((pair->object = locate(self, address)).module) return IN_MODULE;
    enum region region = find_in_threads(pair, address);
    uintptr_t start;
    // Where the first thread's locals start is a guess, and musl may have blocks just below them.
    uint64_t block = region == IN_STACK ? 0 : heap_find(address, &start);
    if (!block || (region && block & BLOCK_FREED)) return region;
    pair->owner = (struct side){0};
    pair->object = (struct location){block >> BLOCK_SIZE_AT, address - start};
    if (block_context(block)) describe(self, &pair->owner, contexts[block_context(block)]);
    return IN_HEAP;
}

// A pair of instructions is logged with a few of its stacks, for each may be another race in the program's own terms.
static bool is_new_pair(struct thread_slot *self, const struct context *earlier, const struct context *later) {
    enum { MOST_STACKS = 12 };
    static struct table told;
    struct count {
        struct entry entry;
        uint32_t stacks;
    };
    uint64_t places = mix(0, earlier->pc) + mix(0, later->pc), stacks = mix(earlier->stack, earlier->pc) + mix(later->stack, later->pc);
    struct count *count = table_find(&told, places);
    if (count && (count->stacks >= MOST_STACKS || table_find(&told, stacks))) return false;
    struct count *entries = allocate(self, 2 * sizeof *entries);
    if (!entries) return false;
    if (!count) table_add(&told, &(count = &entries[1])->entry, places);
    table_add(&told, &entries[0].entry, stacks);
    count->stacks++;
    return true;
}

void report_pair(struct thread_slot *self, struct access *access, uintptr_t address, uint64_t cell, bool in_lock) {
    const struct context *earlier = contexts[cell_context(cell)], *later = contexts[context_of(self, access)];
    struct pair *pair;  // not on the stack, which may be a small one
    if (!later || !is_new_pair(self, earlier, later) || !(pair = pages_take(sizeof *pair))) return;
    struct context now;
    context_describe(self, access, &now);
    const struct context_owner *owner = &context_owners[earlier->id];
    *pair = (struct pair){.pid = kernel(GET_PID), .in_lock = in_lock};
    pair->sides[0] = (struct side){.manner = owner->manner, .flags = cell & (WRITTEN | MERGED)};
    pair->sides[1] = (struct side){.manner = access->manner, .flags = access->writes ? WRITTEN : 0};
    describe(self, &pair->sides[0], earlier);
    describe(self, &pair->sides[1], &now);
    name_thread(&pair->sides[0], slots[owner->slot], cell_epoch(cell));
    name_thread(&pair->sides[1], self, self->now);
    report_process_name(pair->name);
    pair->region = find_object(self, pair, address);
    uintptr_t word = address % 8 == 0 && is_readable(address) ? peek(*(uintptr_t *)address) : 0;
    if (code_is_constant(word)) pair->constant = locate(self, word);
    access->inconclusive = pair->constant.module && access->manner == MOVE;
    log_write(&(struct event){.kind = EVENT_PAIR, .words = WORDS(sizeof *pair), .object = address}, pair);
    pages_give_back(pair, sizeof *pair);
}
