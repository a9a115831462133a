// A racing instruction becomes a point where threads switch: it gets a breakpoint, whose handler asks lockspy and then
// steps over it. So SIGTRAP must never be blocked, and the program's own handler for it stands behind this one.
#include "../stack/object.h"
#include "../calls.h"
#include "board.h"

#ifdef __x86_64__

enum { SIGTRAP = 5, BREAKPOINT = 0xcc, SINGLE_STEP = 0x100 };

// The registers as the kernel saves them. A point's base and index count in the same way.
enum { RBP = 10, RSP = 15, RIP, FLAGS };
struct context {
    uint64_t before[5], registers[23];
};

FROM_LIBC int mprotect(uintptr_t address, size_t size, int protection);
FROM_LIBC int raise(int signal);

static const struct points *points;  // NULL until the handler is in place
static uint8_t *places[MOST_POINTS];
static __thread uint8_t *stepping;
static struct sigaction program_action;

static void pass_on(int signal, const int *info, struct context *context) {
    enum { IGNORE = 1, ONE_SHOT = 0x80000000 };
    void (*handler)(int, const int *, void *) = (void *)program_action.handler;
    if (program_action.flags & ONE_SHOT) program_action.handler = NULL;
    if ((uintptr_t)handler > IGNORE) handler(signal, info, context);
    else if (!handler) EXTRA(sigaction)(signal, &program_action, NULL), raise(signal);
}

// An update that is not locked reads and then writes, and what others write in between is lost. The instruction
// cannot be split, so it is given back the value that it would have read.
static enum answer ask_to_access(uint32_t number, const uint64_t *registers) {
    const struct point *p = &points->list[number];
    uintptr_t address = p->displacement + (p->base < 0 ? 0 : registers[p->base]) + (p->index < 0 ? 0 : registers[p->index] << p->shift) + (p->thread_local ? pthread_self() : 0);
    struct request request = {.op = p->reads ? LOAD : STORE, .sort = MEMORY, .value = number << 8 | p->size, .object = (void *)address};
    struct registers caller = {registers[RIP] + 1, registers[RSP], registers[RBP]};
    enum answer answer = ask_at(request, caller);
    if (answer != GO || !p->reads || !p->writes || !is_readable(address)) return answer;
    uint64_t before = 0, now = 0;
    size_t size = p->size < sizeof now ? p->size : sizeof now;
    memcpy(&before, request.object, size);
    request.op = STORE;
    answer = ask_at(request, caller);
    memcpy(&now, request.object, size);
    if (now != before) memcpy((void *)address, &before, size);
    return answer;
}

static void at_trap(int signal, const int *info, struct context *context) {
    enum { CODE = 2, BY_STEP = 2, BY_BREAKPOINT = 0x80 };
    uint64_t *registers = context->registers;
    if (info[CODE] == BY_STEP) {
        if (stepping) *stepping = BREAKPOINT;
        stepping = NULL, registers[FLAGS] &= ~SINGLE_STEP;
        return;
    }
    uint32_t number = 0;
    while (number < MOST_POINTS && (uintptr_t)places[number] != registers[RIP] - 1) number++;
    if (info[CODE] != BY_BREAKPOINT || number == MOST_POINTS) return pass_on(signal, info, context);
    registers[RIP]--;
    // Any answer but GO leaves the breakpoint out. A thread that is not steered may have put it back during the step.
    if (!(registers[FLAGS] & SINGLE_STEP) && ask_to_access(number, registers) == GO) stepping = places[number], registers[FLAGS] |= SINGLE_STEP;
    *places[number] = points->list[number].code[0];
}

// recorder/points.go has the same sum. It leaves out the ELF header, which strip changes.
static uint32_t image_of(const struct object *object, const struct segment *first) {
    enum { HEADER = 64, OFFSET_BASIS = 2166136261, PRIME = 16777619 };
    uint32_t sum = OFFSET_BASIS;
    for (size_t i = HEADER; i < first->file_size && i < 1024; i++) sum = (sum ^ *(const uint8_t *)(object->bias + first->address + i)) * PRIME;
    return sum;
}

static bool has_code(const struct object *object, const struct point *p) {
    enum { EXECUTABLE = 1 };
    bool found = false;
    if (!p->length) return false;
    for (const struct segment *s = object->segments; s < object->segments + object->segment_count; s++)
        found |= s->type == PT_LOAD && s->flags & EXECUTABLE && p->address - s->address < s->size && p->address - s->address + p->length <= s->size;
    for (size_t i = 0; found && i < p->length; i++) found = *(const uint8_t *)(object->bias + p->address + i) == p->code[i];
    return found;
}

static int arm_object(const struct object *object, __attribute__((unused)) size_t size, __attribute__((unused)) void *argument) {
    enum { ANY_ACCESS = 7 };
    const struct segment *first = object->segments, *end = first + object->segment_count;
    while (first < end && first->type != PT_LOAD) first++;
    uint32_t image = first < end ? image_of(object, first) : 0;
    for (uint32_t i = 0; i < points->count && i < MOST_POINTS; i++) {
        const struct point *p = &points->list[i];
        uintptr_t place = object->bias + p->address;
        if (p->image != image || !has_code(object, p) || mprotect(place & -PAGE, PAGE, ANY_ACCESS)) continue;
        places[i] = (uint8_t *)place;
        *places[i] = BREAKPOINT;
    }
    return 0;
}

static const uint64_t *without_trap(const uint64_t *mask, uint64_t *copy) {
    if (!mask || !points) return mask;
    if (copy != mask) memcpy(copy, mask, sizeof program_action.mask);
    copy[0] &= ~(1 << (SIGTRAP - 1));
    return copy;
}

void points_start(const struct points *all) {
    enum { WITH_INFO = 4, RESTART = 0x10000000, NO_DEFER = 0x40000000 };
    if (!points && all->count) EXTRA(sigaction)(SIGTRAP, &(struct sigaction){.handler = (void *)at_trap, .flags = WITH_INFO | RESTART | NO_DEFER}, &program_action), points = all;
    points_admit_thread();
}

void points_admit_thread(void) {
    enum { UNBLOCK = 1 };
    if (points) EXTRA(pthread_sigmask)(UNBLOCK, (uint64_t[LENGTH(program_action.mask)]){1 << (SIGTRAP - 1)}, NULL);
}

void points_arm(void) {
    int error = *__errno_location();
    if (points) dl_iterate_phdr(arm_object, NULL);
    fail(error);
}

HOOK int pthread_sigmask(int how, const uint64_t *mask, uint64_t *old) { return EXTRA(pthread_sigmask)(how, without_trap(mask, (uint64_t[LENGTH(program_action.mask)]){0}), old); }

HOOK int sigprocmask(int how, const uint64_t *mask, uint64_t *old) { return EXTRA(sigprocmask)(how, without_trap(mask, (uint64_t[LENGTH(program_action.mask)]){0}), old); }

HOOK int sigaction(int signal, const struct sigaction *action, struct sigaction *old) {
    if (!points) return EXTRA(sigaction)(signal, action, old);
    struct sigaction copy = action ? *action : program_action;
    without_trap(copy.mask, copy.mask);
    if (signal != SIGTRAP) return EXTRA(sigaction)(signal, action ? &copy : NULL, old);
    if (old) *old = program_action;
    program_action = copy;
    return 0;
}

HOOK void *signal(int number, void *handler) {
    struct sigaction old;
    if (!points || number != SIGTRAP) return ((void *(*)(int, void *))(void *)EXTRA(signal))(number, handler);
    sigaction(number, &(struct sigaction){.handler = handler}, &old);
    return old.handler;
}

#else

void points_start(__attribute__((unused)) const struct points *all) {}
void points_admit_thread(void) {}
void points_arm(void) {}

#endif
