#include "../log.h"
#include "cfi.h"
#include "module.h"
#include "table.h"

uint32_t code_generation;
static struct table sites, stacks;

// What is known of one return address.
struct site {
    struct entry entry;
    struct frame {
        uint64_t module, offset;
    } frame;
    struct rule rule;
};

static const struct site *site_at(struct unwinder *unwinder, uint32_t thread, uintptr_t pc) {
    uint64_t key = mix(peek(code_generation), pc);
    struct site *site = table_find(&sites, key);
    if (likely(site) || !(site = table_allocate(unwinder, sizeof *site))) return site;
    const struct module *module = module_at(unwinder, thread, pc - 1);
    site->frame = module ? (struct frame){module->id, pc - module->bias} : (struct frame){0, pc};
    if (module) site->rule = cfi_rule(&module->tables, pc - 1);
    table_add(&sites, &site->entry, key);
    return site;
}

// Hand-written code and coroutines have tables that lead off the stack.
static bool read_word(struct unwinder *unwinder, uintptr_t address, uintptr_t *word) {
    uintptr_t page = address / PAGE, *known = &unwinder->readable_pages[page % LENGTH(unwinder->readable_pages)];
    if (address % sizeof *word || !page || (*known != page && !is_readable(address))) return false;
    *known = page;
    *word = *(uintptr_t *)address;
    return true;
}

// Moves to the caller, and returns where its return address lies, or 0 at the end.
static uintptr_t step(struct unwinder *unwinder, const struct rule *rule, struct registers *at) {
    uintptr_t cfa = (rule->from_fp ? at->fp : at->sp) + rule->cfa, slot = cfa + rule->return_address;
    if (!rule->return_address || slot < at->sp || !read_word(unwinder, slot, &at->pc)) return 0;
    if (rule->saved_fp && !read_word(unwinder, cfa + rule->saved_fp, &at->fp)) return 0;
    at->sp = cfa;
    at->pc = unsigned_pc(at->pc);
    return at->pc ? slot : 0;
}

static const struct stack *walk(struct unwinder *unwinder, uint32_t thread, struct registers at) {
    struct frame frames[FRAMES];
    struct slot slots[FRAMES];
    uintptr_t top = at.sp;
    uint64_t count = 0, telling = 0, key = mix(peek(code_generation), at.pc);
    for (;; count++) {
        const struct site *site = site_at(unwinder, thread, at.pc);
        if (!site) return NULL;
        frames[count] = site->frame;
        uintptr_t slot = count < FRAMES - 1 ? step(unwinder, &site->rule, &at) : 0;
        if (!slot) break;
        slots[count] = (struct slot){slot - top, at.pc};
        key = mix(key, at.pc ^ (slot - top) << 44);
        if (telling == count && at.sp != unwinder->bottom) telling++;
    }

    key += telling;
    struct stack *stack = table_find(&stacks, key);
    if (stack || !(stack = table_allocate(unwinder, sizeof *stack + (telling + 1) * sizeof *slots))) return stack;
    for (uint64_t i = 0; i < telling; i++) stack->slots[i] = slots[i];
    // Generated code has no address that lasts.
    for (uint64_t i = 0; i <= count; i++) stack->id = mix(stack->id + frames[i].module, frames[i].module ? frames[i].offset : 0);
    log_write(&(struct event){.kind = EVENT_STACK, .words = WORDS((count + 1) * sizeof *frames), .thread = thread, .stack = stack->id}, frames);
    table_add(&stacks, &stack->entry, key);
    return stack;
}

OUT_OF_LINE const struct stack *stack_unwind(struct unwinder *unwinder, uint32_t thread, uintptr_t pc, uintptr_t sp, uintptr_t fp) {
    struct registers caller = {pc, sp, fp};
    const struct stack *stack = walk(unwinder, thread, (struct registers){unsigned_pc(pc), sp, fp});
    if (!stack) return NULL;
    struct recent *recent = recent_for(unwinder, caller);
    for (size_t way = LENGTH(*unwinder->recent) - 1; way; way--) recent[way] = recent[way - 1];
    recent[0] = (struct recent){recent_key(thread, caller), stack};
    return stack;
}
