#include "../outside.h"
#include "../shadow.h"
#include "../window.h"
#include "hook.h"

enum { EOWNERDEAD = 130 };

INLINE uint64_t key_of(const struct held *held) { return mix(0, held->named ? held->address : 1); }

// To use a lock is to read it, which races with its making and its end. A thread's first use stands for all.
static OUT_OF_LINE void note_user(struct thread_slot *self, struct access *access, uintptr_t lock, struct order *order) {
    __atomic_fetch_or(&order->users, 1ul << self->number % 64, __ATOMIC_RELAXED);
    shadow_check_range(access, lock, 1);
}

// Whoever takes a lock comes after the last holder, and so after every write that its reads were checked against.
// Once a lock is busy, such a read is not recorded again. A racing write is then found by the next read, if not at once.
INLINE uint64_t stamp_for(struct order *order) {
    enum { BUSY_FROM = 4096 };
    if (order->acquisitions < BUSY_FROM) return order->acquisitions++, NO_STAMP;
    return stamp_of((order->entry.key + order->renewals) | 1u << 31);
}

INLINE void take(uintptr_t lock, bool shared, bool has_readers) {
    BUSY(self) {
        struct order *order = order_of(self, lock, ITSELF);
        if (peek(checking)) {
            if (order && unlikely(!(peek(order->users) >> self->number % 64 & 1))) note_user(self, THROUGH_HOOK(LIBRARY, false), lock, order);
            order_acquire(self, order);
            if (has_readers && !shared) order_acquire(self, order_of(self, lock, READERS));
            if (is_shared(lock)) outside_hear();
        }
        if (self->depth == LENGTH(self->held)) continue;
        struct held *held = &self->held[self->depth++];
        *held = (struct held){lock, order, order && !shared ? stamp_for(order) : NO_STAMP, shared, order && order->named};
        self->lock_stamp = held->stamp;
        self->locks_key += key_of(held);
    }
}

// Readers do not order one another. A thread that is not known to hold the lock counts as its writer.
INLINE void give(uintptr_t lock) {
    BUSY(self) {
        struct held *held = self->held + self->depth, *end = held;
        while (held > self->held && held[-1].address != lock) held--;
        if (unlikely(held-- == self->held)) {
            release(lock, ITSELF);
            continue;
        }
        if (held->shared) release(lock, READERS);
        else if (peek(checking)) order_release_alone(self, held->order);
        if (is_shared(lock)) outside_tell();
        self->locks_key -= key_of(held);
        for (self->depth--; ++held < end;) held[-1] = *held;
        self->lock_stamp = self->depth ? self->held[self->depth - 1].stamp : NO_STAMP;
        window_review(self);
    }
}

INLINE bool holds(const struct thread_slot *self, uintptr_t lock) {
    for (uint32_t i = 0; i < self->depth; i++)
        if (self->held[i].address == lock) return true;
    return false;
}

#define TAKES(name, shared, has_readers)                                       \
    DIVERT(name) {                                                             \
        int result = BEHIND(name);                                             \
        if (!result || result == EOWNERDEAD) take(a, shared, has_readers);     \
        return result;                                                         \
    }
#define LOCKS(name) TAKES(name, false, false)
#define UNLOCKS(name) DIVERT(name) { return give(a), BEHIND(name); }

// Checks lengthen critical sections, so threads would sleep on a mutex far more often than they do by themselves.
// A few long pauses spare most of those sleeps, and leave the holder its cache lines meanwhile.
DIVERT(pthread_mutex_lock) {
    enum { TRIES = 4, PAUSES = 1024 };
    for (int i = 0; i < TRIES && peek(checking) && peek(((uint32_t *)a)[is_glibc ? 0 : 1]) && !holds(current(), a); i++)
        for (int j = 0; j < PAUSES; j++) relax();
    int result = BEHIND(pthread_mutex_lock);
    if (!result || result == EOWNERDEAD) take(a, false, false);
    return result;
}

LOCKS(pthread_mutex_trylock) LOCKS(pthread_mutex_timedlock) LOCKS(pthread_mutex_clocklock) UNLOCKS(pthread_mutex_unlock)
LOCKS(mtx_lock) LOCKS(mtx_trylock) LOCKS(mtx_timedlock) UNLOCKS(mtx_unlock)
LOCKS(pthread_spin_lock) LOCKS(pthread_spin_trylock) UNLOCKS(pthread_spin_unlock)
LOCKS(ftrylockfile) UNLOCKS(funlockfile)
TAKES(pthread_rwlock_rdlock, true, true) TAKES(pthread_rwlock_tryrdlock, true, true)
TAKES(pthread_rwlock_timedrdlock, true, true) TAKES(pthread_rwlock_clockrdlock, true, true)
TAKES(pthread_rwlock_wrlock, false, true) TAKES(pthread_rwlock_trywrlock, false, true)
TAKES(pthread_rwlock_timedwrlock, false, true) TAKES(pthread_rwlock_clockwrlock, false, true)
UNLOCKS(pthread_rwlock_unlock)

DIVERT(flockfile) { return BEHIND(flockfile), take(a, false, false), 0; }

// A cancellation never comes back here, so the mutex is also taken at the thread's next clock_sync.
static long wait_on(any_function *wait, WORDS_IN) {
    give(b);
    BUSY(self) self->awaited = order_of(self, b, ITSELF), clock_request_sync(self);
    int result = wait(WORDS_ON);
    current()->awaited = NULL;
    take(b, false, false);
    if (!result) acquire(a, ITSELF);
    return result;
}

#define WAITS(name) DIVERT(name) { return wait_on(behind_##name, WORDS_ON); }
#define RELEASES(name) DIVERT(name) { return release(a, ITSELF), BEHIND(name); }
#define SIGNALS_ON(name) DIVERT(name) { return shadow_check_range(THROUGH_HOOK(LIBRARY, false), a, 1), release(a, ITSELF), BEHIND(name); }
#define ACQUIRES(name, aspect)                \
    DIVERT(name) {                            \
        int result = BEHIND(name);            \
        if (!result) acquire(a, aspect);      \
        return result;                        \
    }

WAITS(pthread_cond_wait) WAITS(pthread_cond_timedwait) WAITS(pthread_cond_clockwait) WAITS(cnd_wait) WAITS(cnd_timedwait)
SIGNALS_ON(pthread_cond_signal) SIGNALS_ON(pthread_cond_broadcast) SIGNALS_ON(cnd_signal) SIGNALS_ON(cnd_broadcast)
RELEASES(sem_post) ACQUIRES(sem_wait, ITSELF) ACQUIRES(sem_trywait, ITSELF) ACQUIRES(sem_timedwait, ITSELF) ACQUIRES(sem_clockwait, ITSELF)
ACQUIRES(sem_getvalue, ITSELF)
ACQUIRES(pthread_join, THREAD_END) ACQUIRES(pthread_tryjoin_np, THREAD_END) ACQUIRES(pthread_timedjoin_np, THREAD_END)
ACQUIRES(pthread_clockjoin_np, THREAD_END) ACQUIRES(thrd_join, THREAD_END)

// The C library answers these in threads of its own, so every thread that starts later comes after them.
#define REQUESTS_BY(name) DIVERT(name) { return release(REQUESTS, PROCESS), BEHIND(name); }

REQUESTS_BY(aio_read) REQUESTS_BY(aio_write) REQUESTS_BY(aio_fsync) REQUESTS_BY(lio_listio) REQUESTS_BY(getaddrinfo_a) REQUESTS_BY(mq_notify)

// A new object at an old address orders nothing yet. To make or destroy one is to write it.
static long renew(struct access *access, long result, uintptr_t object) {
    if (!(int)result && peek(checking)) {
        shadow_check_range(access, object, 1);
        BUSY(self) order_reset(order_of(self, object, ITSELF));
    }
    return result;
}

#define RENEWS(name) DIVERT(name) { return renew(THROUGH_HOOK(LIBRARY, true), BEHIND(name), a); }

RENEWS(pthread_mutex_init) RENEWS(pthread_mutex_destroy) RENEWS(pthread_rwlock_init) RENEWS(sem_init)

DIVERT(pthread_barrier_init) {
    BUSY(self) {
        struct order *order = order_of(self, a, ITSELF);
        if (order) order->parties = c, order->arrivals = 0;
    }
    return renew(THROUGH_HOOK(LIBRARY, true), BEHIND(pthread_barrier_init), a);
}

// Rounds take turns at two objects, or a slow thread would learn from a quick one that has come to the next round.
// With more threads than parties, the order of arrival here need not be the barrier's own.
DIVERT(pthread_barrier_wait) {
    enum aspect round = ITSELF;
    shadow_check_range(THROUGH_HOOK(LIBRARY, false), a, 1);
    BUSY(self) {
        struct order *order = order_of(self, a, ITSELF);
        if (order && order->parties && (increment(order->arrivals) - 1) / order->parties % 2) round = ODD_ROUND;
    }
    release(a, round);
    long result = BEHIND(pthread_barrier_wait);
    acquire(a, round);
    return result;
}

static __thread struct once {
    uintptr_t control;
    void (*routine)(void);
} *running;

static void run_once(void) {
    struct once once = *running;
    acquire(once.control, ITSELF);  // an earlier try may have thrown
    once.routine();
    release(once.control, ITSELF);
}

static long once(any_function *real_once, uintptr_t control, long routine) {
    struct once call = {control, (void (*)(void))routine}, *outer = running;
    running = &call;
    long result = real_once(control, (long)run_once, 0, 0, 0, 0);
    running = outer;
    acquire(control, ITSELF);
    return result;
}

#pragma GCC diagnostic ignored "-Wunused-parameter"
DIVERT(pthread_once) { return once(behind_pthread_once, a, b); }
DIVERT(call_once) { return once(behind_call_once, a, b); }
