// C++ guards on a lock whose readers are not recorded. "left" ends up behind "right", which waits for that lock.
#include "scenario.h"

#include <memory>
#include <mutex>
#include <shared_mutex>

struct Shelf {
    std::shared_mutex lock;
    long stock = 0;
};

static std::mutex door;
static void (*volatile read_unseen)(Shelf &) = [](Shelf &s) { s.lock.lock_shared(); };

NOINLINE static void block() {
    pass_gate(), pass_gate();
    std::lock_guard inside(door);
}

NOINLINE static void guard(std::shared_ptr<Shelf> s) {
    std::shared_lock reading(s->lock);
    block();
}

NOINLINE static std::shared_lock<std::shared_mutex> open(Shelf &s) { return std::shared_lock(s.lock); }
NOINLINE static void returned_guard(std::shared_ptr<Shelf> s) {
    auto reading = open(*s);
    block();
}

NOINLINE static void ended_guard(std::shared_ptr<Shelf> s) {
    { std::shared_lock reading(s->lock); }
    block();
    s->stock++;
}

NOINLINE static void unlocked_guard(std::shared_ptr<Shelf> s) {
    std::shared_lock reading(s->lock);
    reading.unlock();
    block();
}

NOINLINE static void deferred_guard(std::shared_ptr<Shelf> s) {
    std::shared_lock reading(s->lock, std::defer_lock);
    block();
    reading.lock();
}

static void (*volatile notify)() = [] {};
static void (*volatile let_go)(std::shared_lock<std::shared_mutex> &) = [](auto &reading) { reading.unlock(); };

NOINLINE static void notifying_guard(std::shared_ptr<Shelf> s) {
    std::shared_lock reading(s->lock);
    notify();
    block();
}

NOINLINE static void guard_unlocked_by_listener(std::shared_ptr<Shelf> s) {
    std::shared_lock reading(s->lock);
    let_go(reading);
    block();
}

template <void (*Shape)(std::shared_ptr<Shelf>), bool Holds> static void run() {
    static auto shelf = std::make_shared<Shelf>();
    expect_at_gate(3);
    start("left", [](void *arg) { return Shape(shelf), arg; }, nullptr);
    start("right", [](void *arg) {
        std::lock_guard inside(door);
        pass_gate(), pass_gate();
        std::unique_lock writing(shelf->lock);
        return arg;
    }, nullptr);
    pass_gate();
    if (!Holds) read_unseen(*shelf);
    pass_gate();
    ready();
    idle();
}

#define RUN(shape, holds) {#shape, run<shape, holds>}
SCENARIOS(RUN(guard, true), RUN(returned_guard, true), RUN(ended_guard, false), RUN(unlocked_guard, false), RUN(deferred_guard, false),
          RUN(notifying_guard, true), RUN(guard_unlocked_by_listener, false))
