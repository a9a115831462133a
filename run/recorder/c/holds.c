#include "holds.h"

#include "log.h"

OUT_OF_LINE bool holds_grow(struct thread *self) {
    struct hold *old = self->holds, *holds = pages_take(4 * self->capacity * sizeof *holds);
    if (!holds) return false;
    memcpy(holds, old, self->depth * sizeof *holds);
    self->holds = holds;
    if (old != self->first_holds) pages_give_back(old, self->capacity * sizeof *old);
    self->capacity *= 4;
    return true;
}

static void remove_hold(struct thread *self, uint64_t index) {
    self->depth--;
    for (uint64_t i = index; i < self->depth; i++) {
        self->holds[i] = self->holds[i + 1];
        self->holds[i].key = key_above(i ? self->holds[i - 1].key : 0, &self->holds[i].claim);
    }
    if (self->logged_depth > index) self->logged_depth = index;
}

OUT_OF_LINE void holds_drop_disowned(struct thread *self) {
    self->disowned = load(locks_disowned);
    for (uint64_t i = self->depth; i--;) {
        const struct hold *hold = &self->holds[i];
        if (peek(hold->lock->disowned) || !lock_is_alive(hold->lock, &hold->claim)) remove_hold(self, i);
    }
}

static uint64_t hand_over_key(const struct hold *hold, uint32_t count) { return mix(mix(hold->claim.address, hold->claim.serial), count); }

OUT_OF_LINE void holds_take_over(struct thread *self, const struct hold *hold) {
    if (seen_add(&self->seen, hand_over_key(hold, load(hold->lock->hand_overs))))
        log_learning(self, (struct event){.kind = EVENT_TAKE_OVER, .object = hold->claim.address, .value = hold->claim.serial,
                                          .kept = hold->claim.mode});
    if (peek(hold->lock->disowned)) self->disowned--;  // so that this hold is dropped again
}

OUT_OF_LINE void holds_add_prepared(struct thread *self) { holds_add(self, &self->holds[self->depth]); }

bool holds_offer(struct thread *self, const struct hold *hold) {
    if (!hold->lock || !lock_is_alive(hold->lock, &hold->claim)) return false;
    store(hold->lock->logged, true);
    seen_add(&self->seen, hand_over_key(hold, increment(hold->lock->hand_overs)));
    return true;
}

static void log_release(struct thread *self, enum kind kind, const struct hold *hold) {
    if (holds_offer(self, hold)) log_sharing(self, (struct event){.kind = kind, .words = WORDS(sizeof hold->claim)}, &hold->claim);
}

static void disown(struct thread *self, struct lock *lock, uint32_t mode) {
    struct hold hold = {.claim = {.address = lock->address, .serial = lock->serial, .mode = mode}, .lock = lock};
    store(lock->disowned, true);
    increment(locks_disowned);
    log_release(self, EVENT_DISOWN, &hold);
}

OUT_OF_LINE void holds_release_slowly(struct thread *self, const void *address, uint32_t mode, struct lock *lock) {
    struct hold *held = hold_at(self, address);
    if (!held) {
        if (lock) disown(self, lock, mode);
    } else if (held->again) {
        held->again--;
    } else {
        struct hold released = *held;
        remove_hold(self, held - self->holds);
        self->holds[self->depth] = released;
        // Whoever has learnt that this thread took the lock, and takes it next, comes after this release.
        if (released.claim.epoch < self->shared_epoch) log_release(self, EVENT_HAND_OVER, &released);
    }
}
