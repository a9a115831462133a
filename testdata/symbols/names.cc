// Threads that wait for locks in every kind of place. Each is named for the place.
#include "fixture.h"
#include <array>
#include <mutex>
#include <optional>
#include <thread>

namespace shop {
struct Counted {
    long count;
    std::mutex guard;
};

template <class Item> struct Warehouse : Counted {
    NOINLINE void reserve(std::mutex &lock) {
        std::lock_guard<std::mutex> hold(lock);
        count++;
    }
    struct {
        int id;
        pthread_mutex_t lock;
    } grid[2][3];
    std::array<std::mutex, 4> stripes;
    union Either {
        char bytes[64];
        struct {
            long tag;
            pthread_mutex_t lock;
        } locked;
    } either;
};

Warehouse<int> warehouse;
std::mutex plain;
} // namespace shop

namespace {
struct Clerk {
    __attribute__((always_inline)) void serve(std::mutex &lock) {
        shop::warehouse.reserve(lock);
        __asm__ volatile("");
    }
};
} // namespace

static void block(const char *name, void *address) {
    auto lock = static_cast<std::mutex *>(address);
    lock->lock();
    name_self(name);
    std::thread([lock] { Clerk().serve(*lock); }).detach();
}

int main() {
    static pthread_mutex_t local[2];
    block("plain", &shop::plain);
    block("base", &shop::warehouse.guard);
    block("grid", &shop::warehouse.grid[1][2].lock);
    block("stripe", &shop::warehouse.stripes[3]);
    block("union", &shop::warehouse.either.locked.lock);
    block("local", &local[1]);
    name_self("main");
    ready();
    idle();
}
