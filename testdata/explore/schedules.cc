// C++'s own ways to wait, which rest on futexes, onces and clocks.
//
//     schedules MODE
#include <atomic>
#include <cassert>
#include <condition_variable>
#include <future>
#include <latch>
#include <shared_mutex>
#include <string>
#include <thread>

using namespace std::chrono_literals;

static std::mutex guard;

// The notification comes without the mutex, and so can fall between the check and the wait.
static void unguarded_flag() {
    std::condition_variable changed;
    std::atomic<bool> done;
    std::jthread worker([&] {
        std::unique_lock hold(guard);
        changed.wait(hold, [&] { return done.load(); });
    });
    std::this_thread::sleep_for(30ms);
    done = true;
    changed.notify_one();
}

static void future_under_lock() {
    auto answer = std::async(std::launch::async, [] { return std::lock_guard(guard), 1; });
    std::this_thread::sleep_for(30ms);
    std::lock_guard hold(guard);
    answer.get();
}

static int built() {
    static int value = (std::lock_guard(guard), 7);
    return value;
}

static void healthy() {
    std::latch started(2);
    std::once_flag once;
    std::shared_timed_mutex table;
    std::promise<int> promise;
    auto work = [&](bool throws) {
        started.arrive_and_wait();
        try {
            std::call_once(once, [&] {
                std::shared_lock hold(table);
                if (throws) throw 1;
                promise.set_value(built());
            });
        } catch (int) {
        }
        assert(built() == 7);
    };
    std::jthread first(work, true), second(work, false);
    auto future = promise.get_future();
    assert(future.wait_for(1min) == std::future_status::ready);
    std::condition_variable never;
    std::unique_lock hold(guard);
    auto began = std::chrono::steady_clock::now();
    assert(!never.wait_for(hold, 1h, [] { return false; }) && std::chrono::steady_clock::now() - began >= 1h);
}

int main(int, char **argv) {
    std::string mode = argv[1];
    mode == "unguarded_flag" ? unguarded_flag() : mode == "future_under_lock" ? future_under_lock() : healthy();
}
