// Hangs in C++'s standard library.
#include "scenario.h"

#include <atomic>
#include <future>
#include <mutex>
#include <shared_mutex>

namespace depot {
struct Dock {
    std::mutex manifest;
    std::shared_mutex berths;

    NOINLINE void load() {
        std::scoped_lock own(manifest);
        pass_gate();
        std::shared_lock other(berths);
    }
    NOINLINE void unload() {
        std::unique_lock own(berths);
        pass_gate();
        std::scoped_lock other(manifest);
    }
} dock;
}

static void guards() {
    run_pair([](void *arg) { return depot::dock.load(), arg; }, [](void *arg) { return depot::dock.unload(), arg; }, nullptr);
}

template <int N> NOINLINE static int singleton() {
    static int value = (pass_gate(), singleton<1 - N>() + 1);
    return value;
}

static void statics() {
    run_pair([](void *arg) { return singleton<0>(), arg; }, [](void *arg) { return singleton<1>(), arg; }, nullptr);
}

static void future() {
    std::promise<int> never;
    ready();
    never.get_future().wait();
}

// Waiting for 2 makes the same call as a process-shared mutex.
static void atomic() {
    static std::atomic<int> phase{2};
    ready();
    phase.wait(2);
}

SCENARIOS(S(guards), S(statics), S(future), S(atomic))
