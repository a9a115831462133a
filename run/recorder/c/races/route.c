// Where returns and indirect jumps lead. Code that has no copy runs natively, as it is,
// and the thread comes back to the copy when that code returns.
#include "code.h"
#include "kernel.h"
#include "window.h"

struct route {
    struct route *next;
    uintptr_t from, to;
};

struct route *routes[1 << 16];

extern const char landings[];
extern uintptr_t landing_slots[LANDINGS];

// start.c gives it a route to itself, so it runs and returns as it is.
static void do_nothing(void) {}
void (*volatile leave_copy)(void) = do_nothing;

void route_add(struct thread_slot *self, uintptr_t from, uintptr_t to) {
    struct route *route = allocate(self, sizeof *route), **first = &routes[(uint16_t)from];
    if (!route) return;
    *route = (struct route){NULL, from, to};
    do route->next = peek(*first);
    while (!replace(*first, route->next, route));
}

void route_drop(uintptr_t start, uintptr_t end) {
    for (uintptr_t low = start; low < end && low - start < LENGTH(routes); low++)
        for (struct route *route = load(routes[(uint16_t)low]); route; route = route->next)
            if (route->from >= start && route->from < end) store(route->from, 1ul << 63);
}

// Whether code comes to a return before any byte that could be a call, a jump away, a system call or an atomic operation.
static bool is_self_contained(const uint8_t *code) {
    enum { FARTHEST = 512, RETURN = 0xc3, LOCK = 0xf0, EXCHANGE = 0x86, CALL = 0xe8, GROUP = 0xff };
    for (const uint8_t *at = code; at < code + FARTHEST; at++) {
        if ((at == code || (uintptr_t)at % PAGE == PAGE - 1) && !is_readable((uintptr_t)(at + (at != code)) & -8)) return false;
        uint8_t operation = at[1] >> 3 & 7;
        if (*at == RETURN) return true;
        if (*at == LOCK || (*at & ~1) == EXCHANGE || (*at & ~1) == CALL || (*at == GROUP && (operation == 2 || operation == 4)) || (*at == 0x0f && at[1] == 0x05)) return false;
    }
    return false;
}

// Only a call from compiled code is diverted. A runtime that makes its own frames may read their return addresses.
static uintptr_t landing_for(uintptr_t back) {
    uint64_t first = mix(0, back);
    for (uint64_t i = first; i < first + LANDINGS; i++) {
        uintptr_t *slot = &landing_slots[i % LANDINGS];
        if (!peek(*slot)) {
            const struct code *code = code_at(back);
            const struct place *place = code_place(code, back);
            if (!place || !place[-1].is_call || !cfi_rule(&code->module->tables, back - 1).return_address) return 0;
            replace(*slot, 0, back);
        }
        if (peek(*slot) == back) return (uintptr_t)landings + i % LANDINGS * LANDING_SIZE;
    }
    return 0;
}

static void native_begin(struct thread_slot *self, bool harmless, uintptr_t *top, bool returning) {
    // The top of the stack is a return address after a call, and after a jump that ends a function.
    uintptr_t landing = returning ? 0 : landing_for(*top);
    if (landing) *top = landing;
    if ((landing && harmless) || self->is_native) return;
    self->is_native = true;
    self->generation = peek(code_generation);
    window_report_gap(GAP_SYNCHRONISING);
    window_count_native(1);
}

void native_end(struct thread_slot *self) {
    if (!self->is_native) return;
    self->is_native = false;
    if (self->generation != peek(code_generation)) window_stop(GAP_REWRITTEN);  // it may have unloaded a module unseen
    window_count_native(-1);
}

__attribute__((used)) void native_land(void) { BUSY(self) native_end(self); }

static uintptr_t destination(struct thread_slot *self, uintptr_t target, uintptr_t *top, bool returning) {
    enum { VDSO_SIZE = 4 * PAGE };
    static uintptr_t vdso, loader;
    if (!loader) vdso = getauxval(AT_SYSINFO_EHDR), loader = getauxval(AT_BASE) | 1;
    // Hooks call what they stand in front of by its copy.
    bool in_vdso = target - vdso < VDSO_SIZE && !code_at(target);
    uintptr_t copy = code_copied_to(target) ? target : in_vdso ? 0 : code_translate(self, target);
    if (copy) return route_add(self, target, copy), copy;
    if (peek(stopped)) return target;

    // The loader calls the resolvers of a module before it lists that.
    const struct code *caller = in_vdso || returning ? NULL : code_at(*top);
    bool harmless = in_vdso || (caller && caller->bias == (loader & ~1) && !code_at(target));
    if (!harmless && !code_at(target)) window_report_gap(GAP_GENERATED);
    native_begin(self, harmless || is_self_contained((const uint8_t *)target), top, returning);
    return target;
}

void route_find(struct saved *saved) {
    BUSY(self) saved->rax = destination(self, -saved->rdx, &saved->above[1 + RED_ZONE / 8], saved->above[0]);
}
