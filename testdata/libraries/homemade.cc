// Locks that are in no table, and idlers that look like their waiters.
#include <atomic>
#include <condition_variable>
#include <mutex>
#include <sched.h>

#include "fixture.h"

struct Lock {
#ifdef PAUSE
    std::atomic<bool> taken{false};
    void lock() { while (taken.exchange(true, std::memory_order_acquire)) PAUSE; }
    void unlock() { taken.store(false, std::memory_order_release); }
#else
    std::mutex guard;
    std::condition_variable freed;
    bool taken = false;
    NOINLINE void lock() {
        for (std::unique_lock<std::mutex> hold(guard);; freed.wait(hold))
            if (!taken) return void(taken = true);
    }
    NOINLINE void unlock() {
        std::lock_guard<std::mutex> hold(guard);
        taken = false;
        freed.notify_one();
    }
#endif
};
using Hold = std::lock_guard<Lock>;
#include "scenes.h"

// One polls for work, and one could give up.
static std::atomic<bool> has_work, is_claimed{true}, stops;
static const bool idlers = [] {
    start("idle-poller", [](void *) -> void * { for (;; usleep(5000)) if (has_work.exchange(false)) puts("work"); }, nullptr);
    start("idle-standby", [](void *) -> void * { while (!stops && is_claimed.exchange(true)) usleep(5000); return nullptr; }, nullptr);
    return true;
}();
