#include "holds.h"

#include "log.h"

static OUT_OF_LINE bool grow(struct thread *self) {
    struct hold *old = self->holds - 1;
    size_t count = self->last + 1 - old;
    struct hold *room = pages_take(4 * count * sizeof *room);
    if (!room) return false;
    memcpy(room, old, count * sizeof *room);
    self->pinned = self->next = room + (self->next - old);
    self->holds = room + 1;
    self->last = room + 4 * count - 1;
    if (old != self->first_holds) pages_give_back(old, count * sizeof *old);
    return true;
}

static void remove_hold(struct thread *self, struct hold *hold) {
    if (self->logged_depth > hold - self->holds) self->logged_depth = hold - self->holds;
    if (self->pinned > hold) self->pinned--;
    for (self->next--; hold < self->next; hold++) {
        *hold = hold[1];
        hold->key = key_above(hold[-1].key, &hold->claim);
        hold->call = 0;
    }
}

OUT_OF_LINE void holds_refresh(struct thread *self) {
    self->generation = holds_generation();
    thread_forget_calls(self);
    for (struct hold *hold = self->next; hold-- != self->holds;)
        if (peek(hold->lock->disowned) || !lock_is_alive(hold->lock, &hold->claim)) remove_hold(self, hold);
}

enum { TAKEN = 1 };

static uint64_t hand_over_key(const struct hold *hold, uint32_t count) { return mix(mix(hold->claim.address, hold->claim.serial), count | TAKEN); }

OUT_OF_LINE void holds_take_over(struct thread *self, const struct hold *hold) {
    if (seen_add(&self->seen, hand_over_key(hold, load(hold->lock->hand_overs)))) {
        __atomic_fetch_or(&hold->lock->hand_overs, TAKEN, __ATOMIC_RELAXED);
        log_learning(self, (struct event){.kind = EVENT_TAKE_OVER, .object = hold->claim.address, .value = hold->claim.serial,
                                          .kept = hold->claim.mode});
    }
    if (peek(hold->lock->disowned)) self->generation--;  // so that this hold is dropped again
}

OUT_OF_LINE void holds_add(struct thread *self, const struct hold *taken) {
    struct hold *earlier = taken->again ? hold_at(self, (void *)taken->claim.address) : NULL;
    if (earlier) {
        earlier->again++;
        if (self->pinned <= earlier) self->pinned = earlier + 1;
        return;
    }
    if (peek(taken->lock->hand_overs)) holds_take_over(self, taken);
    struct hold *hold = self->next;
    if (hold != taken) *hold = *taken;
    hold->claim.epoch = self->epoch;
    hold->again = 0;
    if (hold < self->last || grow(self)) self->next++;
}

bool holds_offer(struct thread *self, const struct hold *hold) {
    if (!hold->lock || !lock_is_alive(hold->lock, &hold->claim)) return false;
    lock_mark_logged(hold->lock);
    uint32_t count;
    do count = peek(hold->lock->hand_overs);
    while (!replace(hold->lock->hand_overs, count, (count | TAKEN) + 1));
    seen_add(&self->seen, hand_over_key(hold, (count | TAKEN) + 1));
    return true;
}

bool holds_offer_is_untaken(struct thread *self, const struct hold *hold) {
    uint32_t count = load(hold->lock->hand_overs);
    return !(count & TAKEN) && lock_is_alive(hold->lock, &hold->claim) && seen_has(&self->seen, hand_over_key(hold, count));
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
        remove_hold(self, held);
        *self->next = released;
        uint64_t stretch = self->stretch;
        bool repeats = signal_note_release(self, &released);
        // Whoever has learnt that this thread took the lock, and takes it next, comes after this release.
        if (released.claim.epoch < self->shared_epoch) log_release(self, EVENT_HAND_OVER, &released);
        if (repeats) self->stretch = stretch;
    }
}
