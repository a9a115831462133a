#include "steer.h"

#include "log.h"

// A place where a lock is taken. The address's low bits survive randomisation.
struct place {
    uint64_t stack;  // 0 if the role has no such place
    uint32_t address, mask;
};

struct role {
    struct place gate, held, wants;
    uint32_t next;      // the role that it will wait for
    bool waits;         // its request is a join or the like, and not for a lock
    uint16_t delay_ms;  // it must come after a writer that is waiting already
};

static const struct plan {
    uint32_t count;
    uint32_t pause_ms, patience_ms;  // for one pause, and for all of them
    _Alignas(8) struct role roles[];
} *plan;

static struct actor {
    struct thread *thread;
    const void *gate, *held, *wants;
    bool arrived;
} *actors;

bool steering;
static latch stage;
static uint32_t paused_ms;
static bool complete;

void steer_start(void) {
    plan = log_plan();
    stage = paused_ms = complete = 0;
    steering = plan->count && (actors = pages_take(plan->count * sizeof *actors));
}

static bool is_at(const struct place *place, uintptr_t address, uint64_t stack) {
    return place->stack == stack && !((place->address ^ address) & place->mask);
}

// Returns false if it gave up.
static bool pause_until(bool (*ready)(uint32_t role), uint32_t role) {
    uint64_t start = milliseconds();
    for (unsigned rounds = 0; !ready(role); wait_briefly(&rounds)) {
        uint64_t waited = start ? milliseconds() - start : (uint64_t)rounds * NAP_NS / 1000000;
        if (!log_is_read()) store(steering, false);
        if (waited <= plan->pause_ms && peek(steering)) continue;
        if (__atomic_add_fetch(&paused_ms, waited, __ATOMIC_RELAXED) >= plan->patience_ms) store(steering, false);
        return false;
    }
    return true;
}

static bool all_arrived(__attribute__((unused)) uint32_t role) { return load(complete); }

static bool has_turn(uint32_t role) {
    for (uint32_t i = 0; i < plan->count; i++)
        if (i < role ? !load(actors[i].arrived) : plan->roles[i].gate.stack && !load(actors[i].thread)) return false;
    return true;
}

static void leave_role(struct thread *self) {
    if (!self->role || !latch_take(&stage)) return;
    actors[self->role - plan->roles] = (struct actor){0};
    self->role = NULL;
    latch_drop(&stage);
}

static const void *held_for(const struct thread *self, const struct role *role) {
    for (const struct hold *hold = self->holds; hold < self->holds + self->depth; hold++)
        if (is_at(&role->held, hold->claim.address, hold->claim.stack)) return (void *)hold->claim.address;
    return NULL;
}

// Whether the locks are the ones that the neighbours in the cycle have come with.
static bool fits(uint32_t role, const void *held, const void *wants) {
    for (uint32_t i = 0; i < plan->count; i++) {
        if (!actors[i].arrived) continue;
        if (plan->roles[role].next == i && wants && actors[i].held && actors[i].held != wants) return false;
        if (plan->roles[i].next == role && held && actors[i].wants && actors[i].wants != held) return false;
    }
    return true;
}

static bool arrive(struct thread *self, uint32_t index, const void *held, const void *wants) {
    struct actor *actor = &actors[index];
    if (!latch_take(&stage)) return false;
    bool free = actor->thread ? actor->thread == self : !self->role, arrives = free && !complete && fits(index, held, wants);
    if (arrives) {
        log_write(&(struct event){.kind = EVENT_STEERED, .thread = self->number, .value = index}, NULL);
        self->role = &plan->roles[index];
        *actor = (struct actor){self, actor->gate, held, wants, true};
        bool all = true;
        for (uint32_t i = 0; i < plan->count; i++) all &= actors[i].arrived;
        store(complete, all);
    }
    latch_drop(&stage);
    return arrives;
}

static bool reaches_request(struct thread *self, const void *wants, uint64_t stack) {
    bool understudy = false;
    for (uint32_t i = 0; i < plan->count; i++) {
        const struct role *role = &plan->roles[i];
        if (role->waits != !wants || !is_at(&role->wants, (uintptr_t)wants, stack)) continue;
        const void *held = held_for(self, role);
        if (role->held.stack && !held) continue;
        if (!arrive(self, i, held, wants)) {
            understudy |= !role->held.stack && !role->waits;
            continue;
        }
        if (role->waits) return true;  // it blocks by itself
        if (!pause_until(all_arrived, i)) leave_role(self);
        else nap(role->delay_ms * 1000000L);
        return true;
    }
    // Of several workers with the same code, any may turn out to be the one that is joined.
    if (understudy) pause_until(all_arrived, 0);
    return understudy;
}

static void reaches_gate(struct thread *self, const void *address, uint64_t stack) {
    for (uint32_t i = 0; i < plan->count && !self->role; i++) {
        if (!is_at(&plan->roles[i].gate, (uintptr_t)address, stack) || !latch_take(&stage)) continue;
        if (!actors[i].thread) {
            actors[i] = (struct actor){.thread = self, .gate = address};
            self->role = &plan->roles[i];
        }
        latch_drop(&stage);
        if (self->role) pause_until(has_turn, i);
    }
}

OUT_OF_LINE void steer_before_lock(struct thread *self, const void *address, uint64_t stack) {
    if (!load(complete) && !reaches_request(self, address, stack)) reaches_gate(self, address, stack);
}

void steer_before_wait(struct thread *self, uint64_t stack) {
    if (!load(complete)) reaches_request(self, NULL, stack);
}

// A thread that gives up the lock of its role has gone another way than it did in the recording.
void steer_released(struct thread *self, const void *address) {
    if (!self->role || load(complete)) return;
    const struct actor *actor = &actors[self->role - plan->roles];
    if (address == (actor->arrived ? actor->held : actor->gate)) leave_role(self);
}
