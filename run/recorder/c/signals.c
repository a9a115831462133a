#include "signals.h"

#include "holds.h"

static struct last_signal *last_under(struct thread *self, const struct lock *lock) { return &self->signals[lock->index % LENGTH(self->signals)]; }

static uint64_t news_of(const struct thread *self) { return self->requests + self->stretch; }

static void log_signal(struct thread *self, const void *condition, const struct hold *guard) {
    uint16_t words = holds_offer(self, guard) ? WORDS(sizeof guard->claim) : 0;
    log_sharing(self, (struct event){.kind = EVENT_SIGNAL, .words = words, .object = (uintptr_t)condition}, &guard->claim);
}

// The condition belongs to a mutex: the one that is held, or else was released last.
void signal_log(struct thread *self, const void *condition) {
    size_t depth = self->next - self->holds;
    const struct hold *guard = depth ? self->next - 1 : self->next;
    if (!guard->lock) return log_signal(self, condition, guard);

    struct last_signal *last = last_under(self, guard->lock);
    if (last->lock != guard->lock) *last = (struct last_signal){.lock = guard->lock};
    if (last->condition != condition) last->condition = condition, last->streak = 0;
    bool repeats = ++last->streak > BUSY_ROUNDS && depth <= 1 && holds_offer_is_untaken(self, guard);
    if (repeats && last->news == news_of(self)) {
        if (depth && guard->claim.epoch >= self->shared_epoch) last->under_this_hold = LEFT_OUT, self->pinned = self->next;
        return;
    }
    log_signal(self, condition, guard);
    self->stretch -= repeats;
    last->news = news_of(self);
    if (last->under_this_hold == LEFT_OUT) return;
    last->taken = guard->claim.epoch;
    last->under_this_hold = repeats && depth ? REPEATED : FRESH;
}

bool signal_note_release(struct thread *self, struct hold *released) {
    struct last_signal *last = last_under(self, released->lock);
    if (last->lock != released->lock || last->under_this_hold == FRESH) return false;
    // Whoever the signal wakes comes after what the thread has done since, and knows only of the last one that was logged.
    bool has_done_more = last->news != news_of(self) || released->claim.epoch < self->shared_epoch;
    if (last->under_this_hold == LEFT_OUT && has_done_more) released->claim.epoch = last->taken;
    last->under_this_hold = FRESH;
    return true;
}
