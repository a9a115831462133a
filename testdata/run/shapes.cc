// The same for C++, whose mutexes come and go without a call.
#include "turns.h"
#include <condition_variable>
#include <future>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <thread>

static std::mutex accounts, audit, prices, stock;
static std::shared_mutex settings;

template <class First, class Second> static void in_turn(First first, Second second) {
    std::thread a([&] { first(), pass_turn(); }), b([&] { await_turn(1), second(); });
    a.join();
    b.join();
}

static void nest(std::mutex &outer, std::mutex &inner) {
    std::lock_guard<std::mutex> first(outer);
    std::lock_guard<std::mutex> second(inner);
}

static void guards() {  // 2
    in_turn(
        [] {
            {
                std::lock_guard<std::mutex> first(accounts);
                std::lock_guard<std::mutex> second(audit);
            }
            std::unique_lock<std::mutex> first(prices);
            std::unique_lock<std::mutex> second(stock);
        },
        [] {
            {
                std::lock_guard<std::mutex> first(audit);
                std::lock_guard<std::mutex> second(accounts);
            }
            std::unique_lock<std::mutex> first(stock);
            std::unique_lock<std::mutex> second(prices);
        });
}

static void scoped() {  // 0
    in_turn([] { std::scoped_lock both(accounts, audit); }, [] { std::scoped_lock both(audit, accounts); });
}

static void shared() {  // 1
    in_turn(
        [] {
            std::unique_lock first(settings);
            std::lock_guard second(audit);
        },
        [] {
            std::lock_guard first(audit);
            std::shared_lock second(settings);
        });
}

// Two mutexes, one after the other at one address, are nested either way with a third by two threads.
static std::mutex *reused;

static NOINLINE void lend(std::mutex *mutex, int round) {
    if (round && mutex != reused) abort();
    reused = mutex;
    pass_turn();
    await_turn(2 * round + 2);
}

template <class Lender> static void reuse(Lender lender) {
    std::thread a([] { await_turn(1), nest(*reused, audit), pass_turn(); }), b([] { await_turn(3), nest(audit, *reused), pass_turn(); });
    for (int round = 0; round < 2; round++) lender(round);
    a.join();
    b.join();
}

static void heap_reuse() {  // 0
    reuse([](int round) { lend(std::make_unique<std::mutex>().get(), round); });
}

static NOINLINE void lend_local(int round) {
    std::mutex local;
    lend(&local, round);
}

static void stack_reuse() { reuse(lend_local); }  // 0

// A thread repeats itself on a second mutex at the same address, and only that one is also taken the other way.
static void repeat_on_reused() {  // 1
    std::thread a([] {
        for (int round = 0; round < 2; round++) {
            await_turn(3 * round + 2);
            for (int i = 0; i < 2; i++) nest(audit, *reused);
            pass_turn();
        }
    });
    for (int round = 0; round < 2; round++) {
        auto mutex = std::make_unique<std::mutex>();
        reused = mutex.get();
        if (!round) nest(*mutex, stock), nest(audit, stock);
        pass_turn(), pass_turn();
        await_turn(3 * round + 3);
        if (round) nest(*mutex, audit);
    }
    a.join();
}

static void heap_kept() {  // 1
    auto kept = std::make_unique<std::mutex>();
    reuse([&](int round) { lend(kept.get(), round); });
}

static void once() {  // 0
    static std::once_flag flag;
    auto set_up = [] { std::call_once(flag, [] { nest(accounts, audit); }); };
    in_turn(set_up, [&] { set_up(), nest(audit, accounts); });
}

static void unrelated_once() {  // 1
    static std::once_flag flag;
    auto set_up = [] { std::call_once(flag, [] {}); };
    in_turn([&] { nest(accounts, audit), set_up(); }, [&] { set_up(), nest(audit, accounts); });
}

static void future() {  // 0
    auto done = std::async(std::launch::async, [] { nest(accounts, audit); });
    done.get();
    nest(audit, accounts);
}

static void notified() {  // 0
    std::condition_variable changed;
    bool loaded = false;
    in_turn(
        [&] {
            nest(accounts, audit);
            {
                std::lock_guard guard(stock);
                loaded = true;
            }
            changed.notify_all();
        },
        [&] {
            {
                std::unique_lock guard(stock);
                changed.wait(guard, [&] { return loaded; });
            }
            nest(audit, accounts);
        });
}

static void throws() {  // 0
    static std::once_flag flag;
    try {
        std::call_once(flag, [] { throw 1; });
    } catch (int) {
        std::call_once(flag, pass_turn);
    }
    if (turn != 1) abort();
}

int main(int argc, char **argv) {
    MODE(guards); MODE(scoped); MODE(shared); MODE(heap_reuse); MODE(stack_reuse); MODE(heap_kept); MODE(repeat_on_reused);
    MODE(once); MODE(unrelated_once); MODE(future); MODE(notified); MODE(throws);
    return 2;
}
