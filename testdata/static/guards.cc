/* Faults and their look-alikes behind the guards of the C++ library. */
#include "common.h"
#include <condition_variable>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <thread>
#include <vector>

using Guard = std::lock_guard<std::mutex>;

/* finding: lock-order Topic::publish */
struct Topic;
struct Reader {
    long seen;
    std::mutex lock;
    std::shared_ptr<Topic> topic;
    APART void deliver();
    APART void quit();
};
struct Topic {
    std::vector<Reader *> readers;
    std::mutex lock;
    APART void publish();
    APART void remove();
};
void Reader::deliver() { Guard mine(lock); seen++; }
void Reader::quit() { std::unique_lock<std::mutex> mine(lock); topic->remove(); }
void Topic::publish() { std::scoped_lock mine(lock); for (Reader *r : readers) r->deliver(); }
void Topic::remove() { Guard mine(lock); readers.pop_back(); }

/* finding: double-lock Cache::size */
struct Cache {
    int count;
    mutable std::mutex lock;
    APART int size() const;
    APART void add();
};
int Cache::size() const { Guard mine(lock); return count; }
void Cache::add() { Guard mine(lock); count = size() + 1; }

/* finding: join-under-lock Service::stop */
struct Service {
    std::mutex lock;
    std::thread worker;
    APART void work();
    APART void start();
    APART void stop();
};
void Service::work() { Guard mine(lock); puts("work"); }
void Service::start() { worker = std::thread([this] { work(); }); }
void Service::stop() { Guard mine(lock); worker.join(); }

/* finding: never-signalled await_idle */
static std::mutex idle_lock;
static std::condition_variable idle, busy;
int jobs;
void await_idle() { std::unique_lock<std::mutex> mine(idle_lock); idle.wait(mine, [] { return jobs == 0; }); }
void await_busy() { std::unique_lock<std::mutex> mine(idle_lock); busy.wait(mine, [] { return jobs > 0; }); }
void add_job() { { Guard mine(idle_lock); jobs++; } busy.notify_one(); }

struct Journal {
    std::recursive_mutex lock;
    APART void write();
    APART void write_twice();
};
void Journal::write() { std::lock_guard<std::recursive_mutex> mine(lock); puts("entry"); }
void Journal::write_twice() { std::lock_guard<std::recursive_mutex> mine(lock); write(); write(); }

static std::mutex first, second;
void both_forward() { std::scoped_lock both(first, second); puts("forward"); }
void both_backward() { std::scoped_lock both(second, first); puts("backward"); }
void in_order() { Guard one(first), other(second); puts("order"); }
void unlocked_between() {
    std::unique_lock<std::mutex> mine(second);
    mine.unlock();
    { Guard other(first); puts("between"); }
    mine.lock();
}
void deferred() {
    std::unique_lock<std::mutex> one(second, std::defer_lock), other(first, std::defer_lock);
    std::lock(one, other);
    puts("deferred");
}
bool attempted() { Guard one(second); std::unique_lock<std::mutex> other(first, std::try_to_lock); return other.owns_lock(); }
APART std::unique_lock<std::mutex> hand_out() { return std::unique_lock<std::mutex>(first); }
void handed() { { auto mine = hand_out(); puts("handed"); } in_order(); }

static std::shared_mutex shared_a, shared_b;
void read_forward() { std::shared_lock one(shared_a), other(shared_b); puts("read"); }
void read_backward() { std::shared_lock one(shared_b), other(shared_a); puts("read back"); }

int main() { return 0; }
