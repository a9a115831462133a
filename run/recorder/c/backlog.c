#include "backlog.h"

#include "log.h"
#include "threads.h"

enum { CLAIM_WORDS = WORDS(sizeof(struct claim)) };

// Logs a deferred request, less the locks that have died. Only the owner may pass seen.
static OUT_OF_LINE void log_deferred(struct thread *owner, struct deferred *request, struct seen *seen) {
    uint64_t alive = 0, key = 0;
    for (uint64_t i = 0; i < request->count; i++) {
        if (!lock_is_alive(request->locks[i], &request->claims[i])) continue;
        lock_mark_logged(request->locks[i]);
        key = key_above(key, &request->claims[i]);
        request->claims[alive++] = request->claims[i];
    }
    if (seen && !seen_add(seen, request_key(request->locks[request->count - 1]->index, key, owner->stretch)) && alive < request->count) return;
    log_append(&(struct event){.kind = EVENT_REQUEST, .words = alive * CLAIM_WORDS, .thread = owner->number, .epoch = owner->epoch},
               request->claims, seen != NULL);
}

INLINE void log_oldest(struct thread *owner, struct seen *seen) {
    struct backlog *backlog = &owner->backlog;
    struct deferred *request = &backlog->requests[backlog->first++ % LENGTH(backlog->requests)];
    if (lock_is_alive(request->locks[request->count - 1], &request->claims[request->count - 1])) log_deferred(owner, request, seen);
    store(backlog->count, backlog->count - 1);
}

// Logs all of a thread's backlog, and returns false if it cannot. Only the owner may pass seen.
static OUT_OF_LINE bool log_backlog(struct thread *owner, struct seen *seen) {
    if (!latch_take(&owner->backlog.latch)) return false;
    while (owner->backlog.count) log_oldest(owner, seen);
    latch_drop(&owner->backlog.latch);
    return true;
}

INLINE bool clear_backlog(struct thread *self) { return !load(self->backlog.count) || log_backlog(self, &self->seen); }

// Logs what the first user of a lock has deferred. That thread takes its latch and then reads only_user, and this
// does the opposite. So either it sees that it is no longer alone, or it is seen to have its latch or a backlog.
static OUT_OF_LINE void share(struct thread *self, struct lock *lock) {
    __atomic_store_n(&lock->only_user, SEVERAL, __ATOMIC_SEQ_CST);
    struct thread *first = thread_places[lock->first_user];
    if (!first || first == self || !(__atomic_load_n(&first->backlog.latch, __ATOMIC_SEQ_CST) || load(first->backlog.count))) return;
    if (first->process == self->process) log_backlog(first, NULL);
}

INLINE void note_user(struct thread *self, struct lock *lock) {
    uint32_t user = load(lock->only_user);
    if (lock == self->locks.newborn) self->locks.newborn = NULL;
    if (lock == self->locks.asked_once) self->locks.asked_once = NULL;
    if (unlikely(user != self->number && user != SEVERAL)) share(self, lock);
}

INLINE void note_holds(struct thread *self) {
    for (const struct hold *hold = self->holds + self->logged_depth; hold < self->next; hold++) note_user(self, hold->lock);
}

// Logs an event with the holds that lockspy does not know yet, and the wanted one if there is one.
static void log_holds(struct thread *self, struct event event, const struct hold *wanted) {
    struct claim claims[8];
    uint64_t count = 0;
    event.thread = self->number;
    event.epoch = self->epoch;
    event.kept = self->logged_depth;
    for (const struct hold *at = self->holds + self->logged_depth; at < self->next + (wanted != NULL); at++) {
        if (count == LENGTH(claims)) {
            log_write(&(struct event){.kind = EVENT_HOLDING, .words = count * CLAIM_WORDS, .thread = self->number, .kept = event.kept}, claims);
            event.kept += count;
            count = 0;
        }
        const struct hold *hold = at < self->next ? at : wanted;
        lock_mark_logged(hold->lock);
        claims[count++] = hold->claim;
    }
    event.words = count * CLAIM_WORDS;
    log_append(&event, claims, wanted != NULL);
    self->logged_depth = self->next - self->holds;
    self->pinned = self->next;
}

INLINE bool may_defer(const struct thread *self, const struct hold *wanted) {
    if (self->next >= self->holds + DEFERRED_LOCKS) return false;
    if (load(wanted->lock->only_user) == self->number) return true;
    for (const struct hold *hold = self->holds; hold < self->next; hold++)
        if (load(hold->lock->only_user) != self->number) return false;
    return self->next > self->holds;
}

INLINE void set_claim(struct deferred *request, uint64_t index, const struct hold *hold) {
    request->claims[index] = hold->claim;
    request->locks[index] = hold->lock;
}

// Returns false if the request is to be logged now.
INLINE bool defer(struct thread *self, const struct hold *wanted) {
    struct backlog *backlog = &self->backlog;
    if (!may_defer(self, wanted) || !latch_take(&backlog->latch)) return false;
    bool is_deferred = may_defer(self, wanted);  // only under the latch is that sure: see share
    if (likely(is_deferred)) {
        if (backlog->count == LENGTH(backlog->requests)) log_oldest(self, &self->seen);
        struct deferred *request = &backlog->requests[(backlog->first + backlog->count) % LENGTH(backlog->requests)];
        uint64_t count = 0;
        for (const struct hold *hold = self->holds; hold < self->next; hold++) set_claim(request, count++, hold);
        set_claim(request, count++, wanted);
        request->count = count;
        store(backlog->count, backlog->count + 1);
        self->logged_depth = 0;
    }
    latch_drop(&backlog->latch);
    return is_deferred;
}

OUT_OF_LINE void log_request(struct thread *self, const struct hold *wanted) {
    // A thread may be named at any time, and killed before it can say so at its exit.
    if (unlikely(!(self->requests & (self->requests + 1)))) thread_log_name(self);
    self->requests++;

    note_holds(self);
    note_user(self, wanted->lock);
    if (!defer(self, wanted) && clear_backlog(self)) log_holds(self, (struct event){.kind = EVENT_REQUEST}, wanted);
}

// Requests belong to their epoch, so none may be left when it ends.
static bool close_epoch(struct thread *self) {
    self->seen.current = 0;
    return clear_backlog(self);
}

static void log_ordering(struct thread *self, struct event event, const void *payload) {
    if (!close_epoch(self)) return;
    event.thread = self->number;
    event.epoch = self->epoch++;
    self->stretch++;
    log_write(&event, payload);
}

void log_sharing(struct thread *self, struct event event, const void *payload) {
    log_ordering(self, event, payload);
    thread_note_sharing(self);
}

void log_learning(struct thread *self, struct event event) { log_ordering(self, event, NULL); }

void log_with_holds(struct thread *self, struct event event) {
    note_holds(self);
    if (!close_epoch(self)) return;
    log_holds(self, event, NULL);
    self->epoch++;
    self->stretch++;
}
