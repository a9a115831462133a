// The kernel would run a handler's original code, and show it an address in the copy. So one handler stands in front of all.
#include "code.h"
#include "kernel.h"
#include "order.h"
#include "window.h"

enum { MASK_SIZE = 8, IGNORE = 1, WITH_INFO = 4, ONCE = 0x80000000, BLOCK = 0, UNBLOCK = 1 };

struct info {
    int number, error, code;
};

struct interrupted {
    uintptr_t before[21], pc, after[15];
    uint64_t mask;
};

typedef void handler(int, struct info *, struct interrupted *);

static struct action {
    handler *handler;
    uint64_t flags, restorer, mask;
} actions[65];

static void on_signal(int number, struct info *info, struct interrupted *interrupted);

static void install(int number, struct action action) {
    action.handler = on_signal;
    action.flags |= WITH_INFO;
    system_call(SYS_rt_sigaction, number, &action, NULL, MASK_SIZE);
}

void signals_intercept(int number, void *old_action) {
    struct action *old = old_action, action;
    if (old && old->handler == on_signal) {
        old->handler = actions[number].handler;
        old->flags &= actions[number].flags | ~WITH_INFO;
    }
    if (peek(stopped) || system_call(SYS_rt_sigaction, number, NULL, &action, MASK_SIZE) || (uintptr_t)action.handler <= IGNORE || action.handler == on_signal) return;
    actions[number] = action;
    install(number, action);
}

void signals_intercept_all(void) {
    for (size_t number = 1; number < LENGTH(actions); number++) signals_intercept(number, NULL);
}

static bool is_fault(const struct info *info) {
    enum { FAULTS = 1u << 4 | 1u << 5 | 1u << 7 | 1u << 8 | 1u << 11 | 1u << 31 };  // ILL, TRAP, BUS, FPE, SEGV and SYS
    return info->code > 0 && info->number < 32 && FAULTS >> info->number & 1;
}

// The signal is sent again, and stays blocked until the thread has left the check.
static void defer(struct thread_slot *self, int number, struct info *info, struct interrupted *interrupted) {
    uint64_t all = -1, bit = 1ul << (number - 1);
    system_call(SYS_rt_sigprocmask, BLOCK, &all, NULL, MASK_SIZE);
    if (actions[number].flags & ONCE) install(number, actions[number]);
    system_call(SYS_rt_tgsigqueueinfo, kernel(GET_PID), kernel(GET_TID), number, info);
    interrupted->mask |= bit;
    self->deferred |= bit;
}

OUT_OF_LINE void signals_resume(struct thread_slot *self) {
    uint64_t deferred = self->deferred;
    self->deferred = 0;
    system_call(SYS_rt_sigprocmask, UNBLOCK, &deferred, NULL, MASK_SIZE);
}

// Returns the original address if all registers are as they would be there. In the midst of a check they are not.
static uintptr_t original_of(const struct code *code, uintptr_t pc) {
    const struct place *place = code ? code_place_of_copy(code, pc) : NULL;
    if (!place) return pc;
    uintptr_t into = pc - code_copy(code) - place->copied, original = code->bias + place->original;
    if (!into || into == place->verbatim) return original;
    return place->verbatim && into == (uintptr_t)place->verbatim + place->length ? original + place->length : pc;
}

// It begins in the original code, goes on in the copy, and ends in the original again.
static OUT_OF_LINE void run_checked(handler *handle, int number, struct info *info, struct interrupted *interrupted) {
    enter_copy();
    acquire(SIGNALS, PROCESS);
    handle(number, info, interrupted);
    leave_copy();
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    __asm__ volatile("");
}

static void on_signal(int number, struct info *info, struct interrupted *interrupted) {
    struct thread_slot *self = own_slot ? current() : NULL;
    if (self && self->busy && !is_fault(info) && !peek(stopped)) return defer(self, number, info, interrupted);
    const struct code *code = code_copied_to(interrupted->pc);
    uintptr_t pc = interrupted->pc, shown = interrupted->pc = original_of(code, pc);
    handler *handle = actions[number].handler;
    if (!self || self->is_native || self->in_vfork || peek(stopped)) {
        handle(number, info, interrupted);
    } else {
        struct scratch scratch = self->scratch;
        uint32_t busy = self->busy;
        self->busy = 0;
        run_checked(handle, number, info, interrupted);
        self = current();  // the handler may have moved this stack to another thread
        if (code && interrupted->pc != shown) BUSY(self) interrupted->pc = code_translate(self, interrupted->pc) ?: interrupted->pc;
        self->busy = busy;
        self->scratch = scratch;
        self->callers = 0;
    }
    if (interrupted->pc == shown) interrupted->pc = pc;
}
