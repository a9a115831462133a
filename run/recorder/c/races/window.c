#include "window.h"

#include "../log.h"
#include "code.h"
#include "kernel.h"
#include "order.h"
#include "report.h"

bool checking, stopped, sampling;
uint32_t window;
uint64_t window_start[SLOTS];

static uint32_t guard;
static bool has_threads, resting, has_checks;
static int native_count;
static uint64_t phase_began, phase_ends;

void window_report_gap(enum gap gap) {
    static uint32_t told;
    if (peek(told) >> gap & 1 || __atomic_fetch_or(&told, 1 << gap, __ATOMIC_RELAXED) >> gap & 1) return;
    uint64_t name[2] = {0};
    report_process_name(name);
    log_write(&(struct event){.kind = EVENT_UNCHECKED, .words = LENGTH(name), .value = gap}, name);
}

static void settle(void) {
    bool wanted = has_threads && !resting && !stopped;
    if (!wanted || native_count) store(checking, false);
    if (wanted != has_checks) {
        has_checks = wanted;
        for (struct code *code = load(modules); code; code = code->next)
            if (!code_show(code, wanted)) store(stopped, true), window_report_gap(GAP_RESOURCES);
    }
    if (!wanted || native_count || stopped || checking) return;
    uint32_t count = load(slot_count);
    for (uint32_t i = 0; i < count; i++) store(window_start[i], peek(slots[i]->now));
    increment(window);
    for (uint32_t i = 0; i < count; i++) clock_request_sync(slots[i]);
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

void window_after_fork(void) { CHANGE((has_threads = false, native_count = 0)); }

void window_stop(enum gap why) {
    if (peek(stopped)) return;
    window_report_gap(why);
    CHANGE(store(stopped, true));
}

void window_count_native(int change) { CHANGE(native_count += change); }

bool window_add(struct code *code) {
    guard_take(&guard);
    bool shown = code_show(code, has_checks);
    if (!shown) code->image = NULL;
    code->next = modules;
    store(modules, code);
    guard_drop(&guard);
    return shown;
}

OUT_OF_LINE void window_review_now(struct thread_slot *self) {
    enum { CYCLES = 4 << 20 };
    self->next_review = __builtin_ia32_rdtsc() + CYCLES;
    if (!peek(has_threads) || peek(stopped)) return;
    uint64_t now = processor_time();
    if (now < peek(phase_ends)) return;
    slot_enter(self);
    CHANGE(now < phase_ends ? (void)0 : begin_phase(!resting));
    slot_leave(self);
}
