// Four threads insert, find and erase in one std::map under a mutex.
#include <cstdio>
#include <cstdlib>
#include <map>
#include <mutex>
#include <thread>
#include <vector>

int main(int, char **argv) {
    std::map<unsigned, unsigned> table;
    std::mutex lock;
    std::vector<std::thread> threads;
    long rounds = atol(argv[1]), hits = 0;
    for (unsigned t = 0; t < 4; t++)
        threads.emplace_back([&, state = t + 1]() mutable {
            for (long i = 0; i < rounds; i++) {
                state = state * 1664525 + 1013904223;
                unsigned key = state >> 8 & 0xffff;
                std::lock_guard<std::mutex> hold(lock);
                switch (state >> 30) {
                case 0: table[key] = i; break;
                case 1: table.erase(key); break;
                default: hits += table.count(key);
                }
            }
        });
    for (auto &thread : threads) thread.join();
    std::puts(hits ? "done" : "empty");
}
