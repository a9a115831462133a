#include "duet.h"
#include <atomic>
#include <future>
#include <map>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <string>
#include <thread>

long total;

static std::map<int, int> prices;
static NOINLINE void list_price() { GUARDED(prices[1] = 2); }
static NOINLINE void look_up() { GUARDED(EXPECT(prices.count(1))); }
static void container() { duet(list_price, look_up); }

static NOINLINE void fail() { throw std::runtime_error("no"); }
static NOINLINE void recover() {
    try {
        fail();
    } catch (const std::exception &) {
        GUARDED(total++);
    }
}
static void caught() { duet(recover, recover); }

// The last owner frees what the others have read.
static std::shared_ptr<std::string> owners[2];
static NOINLINE void read_and_drop() {
    const std::string &text = *owners[0];
    if (!healthy) owners[0].reset();
    total = text.size();
    owners[0].reset();
}
static NOINLINE void drop() { owners[1].reset(); }
static void counted() {
    owners[0] = owners[1] = std::make_shared<std::string>("some text");
    duet(read_and_drop, drop);
}

struct Node {
    long value;
    Node *next;
};
static std::atomic<Node *> top;
static NOINLINE void push() {
    Node *node = new Node{1, top.load(std::memory_order_relaxed)};
    while (!top.compare_exchange_weak(node->next, node, std::memory_order_release)) continue;
    if (!healthy) node->value = 2;
}
static NOINLINE void sum() {
    for (Node *node = top.load(std::memory_order_acquire); node; node = node->next) total += node->value;
}
static void lock_free() { duet(push, sum); }

static NOINLINE const std::string &name() {
    static const std::string built(100, 'x');
    return built;
}
static NOINLINE void greet() {
    static std::once_flag once;
    std::call_once(once, [] { total = name().size(); });
    EXPECT(total == 100 && name()[5] == 'x');
    if (!healthy) total = 100;
}
static void lazy() { duet(greet, greet); }

// A destructor begins by storing its own class's table of virtual functions, which for the last class changes nothing.
struct Service {
    virtual NOINLINE void serve() { total++; }
    virtual NOINLINE ~Service() { stop(); }
    void stop() {
        if (worker.joinable()) worker.join();
    }
    std::thread worker;
};
struct Printer : Service {
    NOINLINE void serve() override { total--; }
    NOINLINE ~Printer() override {
        if (healthy) stop();
    }
};
Service *service;
static NOINLINE void work() { service->serve(), set_turn(1); }
static void destroyed() {
    service = new Printer;
    service->worker = std::thread(work);
    await_turn(1);
    delete service;
}

static std::promise<void> promised;
static NOINLINE void keep() { total = 1, promised.set_value(); }
static std::future<void> answer = promised.get_future();
static NOINLINE void rely() {
    if (healthy) answer.wait();
    EXPECT(total);
}
static void future() { duet(keep, rely); }

SCENARIOS(S(container), S(caught), S(counted), S(lock_free), S(lazy), S(destroyed), S(future))
