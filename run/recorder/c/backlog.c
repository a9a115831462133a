#include "backlog.h"

#include "log.h"
#include "threads.h"

enum { CLAIM_WORDS = WORDS(sizeof(struct claim)) };

static void mark_logged(struct lock *lock) {
    if (!peek(lock->logged)) store(lock->logged, true);
}

// Logs a deferred request, less the locks that have died. Only the owner may pass seen.
static OUT_OF_LINE void log_deferred(struct thread *owner, struct deferred *request, struct seen *seen) {
    uint64_t alive = 0, key = 0;
    for (uint64_t i = 0; i < request->count; i++) {
        if (!lock_is_alive(request->locks[i], &request->claims[i])) continue;
        mark_logged(request->locks[i]);
        key = key_above(key, &request->claims[i]);
        request->claims[alive++] = request->claims[i];
    }
    if (seen && !seen_add(seen, request_key(request->locks[request->count - 1], key, owner->epoch)) && alive < request->count) return;
    log_write(&(struct event){.kind = EVENT_REQUEST, .words = alive * CLAIM_WORDS, .thread = owner->number, .epoch = owner->epoch},
              request->claims);
}

INLINE void log_oldest(struct thread *owner, struct seen *seen) {
    struct backlog *backlog = &owner->backlog;
    struct deferred *request = &backlog->requests[backlog->first++ % LENGTH(backlog->requests)];
    backlog->count--;
    if (lock_is_alive(request->locks[request->count - 1], &request->claims[request->count - 1])) log_deferred(owner, request, seen);
}

static OUT_OF_LINE void log_backlog(struct thread *owner, struct seen *seen) {
    while (owner->backlog.count) log_oldest(owner, seen);
}

INLINE void note_user(struct thread *self, struct lock *lock) {
    uint32_t user = load(lock->only_user);
    if (user == self->number || user == SEVERAL) return;
    store(lock->only_user, SEVERAL);
    struct thread *first = thread_places[lock->first_user];
    if (!first || first == self || first->process != self->process || !latch_take(&first->backlog.latch)) return;
    log_backlog(first, NULL);
    latch_drop(&first->backlog.latch);
}

INLINE void note_holds(struct thread *self) {
    for (uint64_t i = self->logged_depth; i < self->depth; i++) note_user(self, self->holds[i].lock);
}

// Logs an event with the holds that lockspy does not know yet, and the wanted one if there is one.
static void log_holds(struct thread *self, struct event event, const struct hold *wanted) {
    struct claim claims[8];
    uint64_t count = 0;
    event.thread = self->number;
    event.epoch = self->epoch;
    event.kept = self->logged_depth;
    for (uint64_t i = self->logged_depth; i < self->depth + (wanted != NULL); i++) {
        if (count == LENGTH(claims)) {
            log_write(&(struct event){.kind = EVENT_HOLDING, .words = count * CLAIM_WORDS, .thread = self->number, .kept = event.kept}, claims);
            event.kept += count;
            count = 0;
        }
        const struct hold *hold = i < self->depth ? &self->holds[i] : wanted;
        mark_logged(hold->lock);
        claims[count++] = hold->claim;
    }
    event.words = count * CLAIM_WORDS;
    log_write(&event, claims);
    self->logged_depth = self->depth;
}

static bool may_defer(const struct thread *self, const struct hold *wanted) {
    if (self->depth >= DEFERRED_LOCKS) return false;
    if (load(wanted->lock->only_user) == self->number) return true;
    for (uint64_t i = 0; i < self->depth; i++)
        if (load(self->holds[i].lock->only_user) != self->number) return false;
    return self->depth > 0;
}

static void defer(struct thread *self, const struct hold *wanted) {
    struct backlog *backlog = &self->backlog;
    if (backlog->count == LENGTH(backlog->requests)) log_oldest(self, &self->seen);
    struct deferred *request = &backlog->requests[(backlog->first + backlog->count++) % LENGTH(backlog->requests)];
    request->count = self->depth + 1;
    for (uint64_t i = 0; i < request->count; i++) {
        const struct hold *hold = i < self->depth ? &self->holds[i] : wanted;
        request->claims[i] = hold->claim;
        request->locks[i] = hold->lock;
    }
    self->logged_depth = 0;
}

OUT_OF_LINE void log_request(struct thread *self, const struct hold *wanted) {
    // A thread may be named at any time, and killed before it can say so at its exit.
    if (!(self->requests & (self->requests + 1))) thread_log_name(self);
    self->requests++;

    note_holds(self);
    note_user(self, wanted->lock);
    if (!latch_take(&self->backlog.latch)) return;
    if (may_defer(self, wanted)) {
        defer(self, wanted);
    } else {
        log_backlog(self, &self->seen);
        log_holds(self, (struct event){.kind = EVENT_REQUEST}, wanted);
    }
    latch_drop(&self->backlog.latch);
}

// Requests belong to their epoch, so none may be left when it ends.
static bool close_epoch(struct thread *self) {
    if (!latch_take(&self->backlog.latch)) return false;
    log_backlog(self, &self->seen);
    latch_drop(&self->backlog.latch);
    self->seen.current = 0;
    return true;
}

static void log_ordering(struct thread *self, struct event event, const void *payload) {
    if (!close_epoch(self)) return;
    event.thread = self->number;
    event.epoch = self->epoch++;
    log_write(&event, payload);
}

void log_sharing(struct thread *self, struct event event, const void *payload) {
    log_ordering(self, event, payload);
    self->shared_epoch = self->epoch;
}

void log_learning(struct thread *self, struct event event) { log_ordering(self, event, NULL); }

void log_with_holds(struct thread *self, struct event event) {
    note_holds(self);
    if (!close_epoch(self)) return;
    log_holds(self, event, NULL);
    self->epoch++;
}
