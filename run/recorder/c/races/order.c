#include "order.h"

#include "outside.h"
#include "shadow.h"
#include "window.h"

void clock_tick(struct thread_slot *self) {
    store(self->clock[self->number], ++self->now);
    store(self->stamp, stamp_of(self->now));
}

INLINE void join(uint64_t *into, const uint64_t *from, uint32_t start, uint32_t end) {
    for (uint32_t i = start; i < end; i++) {
        uint64_t known = into[i], told = peek(from[i]);
        if (told > known) store(into[i], told);
    }
}

// A reader of a half-joined clock would get an epoch without what came before it. So the join is marked, and readers retry.
INLINE void join_own(struct thread_slot *self, const uint64_t *from, uint32_t size) {
    store(self->joining, self->joining + 1);
    join(self->clock, from, 0, size);
    store(self->joining, self->joining + 1);
    clock_tick(self);
}

void clock_learn(struct thread_slot *self, struct thread_slot *other, uint64_t epoch) {
    enum { PATIENCE = 50 };
    store(self->joining, self->joining + 1);
    for (unsigned rounds = 0; rounds < PATIENCE; wait_briefly(&rounds)) {
        uint32_t version = load(other->joining);
        join(self->clock, other->clock, 0, other->number);
        join(self->clock, other->clock, other->number + 1, load(slot_count));
        // The other may be waiting here for this thread, and what it has yet to learn came after the epoch.
        if (load(other->joining) == version && (version % 2 == 0 || rounds > 1)) break;
    }
    if (self->clock[other->number] < epoch) store(self->clock[other->number], epoch);
    store(self->joining, self->joining + 1);
    clock_tick(self);
    // The other must begin a new epoch, or its later accesses would seem to come before this one too.
    if (peek(other->now) == epoch) clock_request_sync(other);
}

void clock_request_sync(struct thread_slot *slot) {
    store(slot->must_sync, true);
    store(slot->stamp, NO_STAMP);
}

OUT_OF_LINE void clock_sync(struct thread_slot *self) {
    (void)__atomic_exchange_n(&self->must_sync, false, __ATOMIC_SEQ_CST);
    uint32_t latest = load(window);
    if (self->window != latest) join_own(self, window_start, load(slot_count));
    self->window = latest;
    // Code that runs during a condition wait may be a cancellation handler, which has the mutex again.
    order_acquire(self, self->awaited);
    clock_tick(self);
}

struct order *order_of(struct thread_slot *self, uintptr_t address, enum aspect aspect) {
    enum { MOST_NAMED = 512 };
    static struct table tables[4];
    static uint32_t count, adding;
    uint64_t key = mix(aspect, address);
    struct table *table = &tables[key >> 62];
    struct order *order = table_find(table, key);
    if (likely(order)) return order;
    guard_take(&adding);
    if (!(order = table_find(table, key)) && (order = allocate(self, sizeof *order))) {
        order->named = ++count < MOST_NAMED;
        table_add(table, &order->entry, key);
    }
    guard_drop(&adding);
    return order;
}

static OUT_OF_LINE struct clock *grow(struct thread_slot *self, struct order *order, uint32_t needed) {
    uint64_t size = needed + needed / 2 < SLOTS ? needed + needed / 2 : SLOTS;
    struct clock *old = order->clock, *clock = allocate(self, sizeof *clock + size * sizeof *clock->of);
    if (!clock) return NULL;
    clock->size = size;
    if (old) join(clock->of, old->of, 0, old->size);
    store(order->clock, clock);
    return clock;
}

void order_release_alone(struct thread_slot *self, struct order *order) {
    if (unlikely(!order)) return;
    uint32_t count = load(slot_count);
    struct clock *clock = order->clock;
    if (unlikely(!clock || clock->size < count) && !(clock = grow(self, order, count))) return;
    join(clock->of, self->clock, 0, count);
    clock_tick(self);
}

void order_release(struct thread_slot *self, struct order *order) {
    if (!order) return;
    guard_take(&order->guard);
    order_release_alone(self, order);
    guard_drop(&order->guard);
}

void order_acquire(struct thread_slot *self, const struct order *order) {
    if (!order) return;
    if (unlikely(peek(order->guard))) guard_take((uint32_t *)&order->guard), guard_drop((uint32_t *)&order->guard);
    const struct clock *clock = load(order->clock);
    uint32_t count = load(slot_count);
    if (clock) join_own(self, clock->of, clock->size < count ? clock->size : count);
}

void order_reset(struct order *order) {
    if (order) order->users = order->acquisitions = 0, order->renewals++;
    if (order && order->clock) memset(order->clock->of, 0, order->clock->size * sizeof *order->clock->of);
}

void release(uintptr_t address, enum aspect aspect) {
    if (peek(checking)) BUSY(self) order_release(self, order_of(self, address, aspect));
    if (aspect != PROCESS && is_shared(address)) outside_tell();
}

void acquire(uintptr_t address, enum aspect aspect) {
    if (peek(checking)) BUSY(self) order_acquire(self, order_of(self, address, aspect));
    if (aspect != PROCESS && is_shared(address)) outside_hear();
}
