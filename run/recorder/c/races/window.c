#include "window.h"

#include "../log.h"
#include "code.h"
#include "kernel.h"
#include "order.h"
#include "report.h"

bool checking, stopped, sampling;
uint32_t window;
uint64_t window_start[STRANDS];

static uint32_t guard;
static bool has_threads, resting, has_checks;
static int unseen;
static uint64_t phase_began, phase_ends;

void window_tell(enum gap gap) {
    static uint32_t told;
    if (peek(told) >> gap & 1 || __atomic_fetch_or(&told, 1 << gap, __ATOMIC_RELAXED) >> gap & 1) return;
    uint64_t name[2] = {0};
    report_process_name(name);
    log_write(&(struct event){.kind = EVENT_UNCHECKED, .words = LENGTH(name), .value = gap}, name);
}

static void settle(void) {
    bool wanted = has_threads && !resting && !stopped;
    if (!wanted || unseen) store(checking, false);
    if (wanted != has_checks) {
        has_checks = wanted;
        for (struct code *code = load(modules); code; code = code->next)
            if (!code_show(code, wanted)) store(stopped, true), window_tell(GAP_RESOURCES);
    }
    if (!wanted || unseen || stopped || checking) return;
    uint32_t count = load(strand_count);
    for (uint32_t i = 0; i < count; i++) store(window_start[i], peek(strands[i]->now));
    increment(window);
    for (uint32_t i = 0; i < count; i++) clock_disturb(strands[i]);
    store(checking, true);
}

#define CHANGE(change) (guard_take(&guard), change, settle(), guard_drop(&guard))

static uint64_t processor_time(void) {
    enum { OF_PROCESS = 2 };
    long now[2] = {0};
    system_call(SYS_clock_gettime, OF_PROCESS, now);
    return now[0] * 1000000000 + now[1];
}

// Phases are measured in processor time, so a program that mostly sleeps is checked throughout.
static void begin_phase(bool rest) {
    enum { SAMPLE_NS = 50000000, RESTS_FOR = 9 };
    uint64_t now = sampling ? processor_time() : 0;
    phase_ends = now + (rest ? RESTS_FOR * (now - phase_began) : SAMPLE_NS);
    phase_began = now;
    resting = rest;
}

void window_open_to_threads(void) {
    if (!peek(has_threads)) CHANGE((has_threads = true, begin_phase(false)));
}

void window_after_fork(void) { CHANGE((has_threads = false, unseen = 0)); }

void window_stop(enum gap why) {
    if (peek(stopped)) return;
    window_tell(why);
    CHANGE(store(stopped, true));
}

void window_count_unseen(int change) { CHANGE(unseen += change); }

bool window_add(struct code *code) {
    guard_take(&guard);
    bool shown = code_show(code, has_checks);
    if (!shown) code->image = NULL;
    code->next = modules;
    store(modules, code);
    guard_drop(&guard);
    return shown;
}

OUT_OF_LINE void window_review_now(struct strand *self) {
    enum { CYCLES = 4 << 20 };
    self->next_review = __builtin_ia32_rdtsc() + CYCLES;
    if (!peek(has_threads) || peek(stopped)) return;
    uint64_t now = processor_time();
    if (now < peek(phase_ends)) return;
    strand_enter(self);
    CHANGE(now < phase_ends ? (void)0 : begin_phase(!resting));
    strand_leave(self);
}
