// A reader asks again for a lock that it has, behind a writer that waits for an hour ("timed") or for ever ("endless").
#include "scenario.h"

#ifdef BOOST
#include <boost/thread/shared_mutex.hpp>
struct Lock : boost::shared_mutex {
    bool lock_for_an_hour() { return timed_lock(boost::posix_time::hours(1)); }
};
#else
#include <QtCore/QReadWriteLock>
struct Lock : QReadWriteLock {
    void lock() { lockForWrite(); }
    void lock_shared() { lockForRead(); }
    bool try_lock_shared() { return tryLockForRead(); }
    void unlock_shared() { unlock(); }
    bool lock_for_an_hour() { return tryLockForWrite(3600 * 1000); }
};
#endif

static Lock table;

NOINLINE static void look_up() { table.lock_shared(), table.unlock_shared(); }

NOINLINE static void until_readers_are_refused() {
    while (table.try_lock_shared()) table.unlock_shared(), sched_yield();
}

static void *read_twice(void *unused) {
    table.lock_shared();
    pass_gate(), pass_gate(), look_up();
    return table.unlock_shared(), unused;
}

static void behind(void *(*writer)(void *)) {
    expect_at_gate(2);
    start("left", read_twice, nullptr), pass_gate();
    start("right", writer, nullptr), until_readers_are_refused(), pass_gate();
    ready(), idle();
}

static void timed() {
    behind([](void *unused) { return table.lock_for_an_hour() ? table.unlock() : void(), unused; });
}

static void endless() {
    behind([](void *unused) { return table.lock(), table.unlock(), unused; });
}

SCENARIOS(S(timed), S(endless))
