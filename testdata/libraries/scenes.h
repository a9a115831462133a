// The scenes that every library's lock is put through. A fixture defines Lock, with the
// guards Hold and, if the lock can be shared, Share, and then includes this.
#pragma once
#include <signal.h>
#include <sys/epoll.h>

#include "scenario.h"

struct Account {
    long balance = 0;
    Lock lock;
};
static Account *accounts = new Account[2];

// What a real service has beside its hang: a live thread, an idle event loop and a handler.
static void start_bystanders() {
    signal(SIGTERM, [](int) { _exit(0); });
    start("ticker", [](void *) -> void * { for (;;) usleep(200000); }, nullptr);
    start("events", [](void *) -> void * {
        epoll_event event;
        for (int poller = epoll_create1(0);;) epoll_wait(poller, &event, 1, -1);
    }, nullptr);
}

NOINLINE static void credit(Account *to) {
    Hold hold(to->lock);
    to->balance++;
}

template <class Guard> NOINLINE static void transfer(Account *from, Account *to) {
    Guard hold(from->lock);
    pass_gate();
    credit(to);
}

template <class Guard> static void cross() {
    start_bystanders();
    run_pair([](void *) -> void * { return transfer<Guard>(accounts, accounts + 1), nullptr; },
             [](void *) -> void * { return transfer<Hold>(accounts + 1, accounts), nullptr; }, nullptr);
}

static void crossed() { cross<Hold>(); }

#ifdef SHARE
static void crossed_reader() { cross<Share>(); }
#else
static void crossed_reader() { abort(); }
#endif

NOINLINE static void keep(Account *account) {
    Hold hold(account->lock);
    pass_gate();
    pause();
}

// The holder is only slow.
static void slow() {
    start_bystanders();
    run_pair([](void *) -> void * { return keep(accounts), nullptr; },
             [](void *) -> void * { return pass_gate(), credit(accounts), nullptr; }, nullptr);
}

NOINLINE static void after_use(Account *used, Account *wanted) {
    {
        Hold hold(used->lock);
        used->balance++;
    }
    pass_gate();
    pass_gate();
    credit(wanted);
    used->balance++;
}

// It would be a cycle if "left" still had the lock that "main" has taken since.
static void released() {
    start_bystanders();
    expect_at_gate(3);
    start("left", [](void *) -> void * { return after_use(accounts, accounts + 1), nullptr; }, nullptr);
    start("right", [](void *) -> void * { return pass_gate(), transfer<Hold>(accounts + 1, accounts), nullptr; }, nullptr);
    pass_gate();
    Hold hold(accounts->lock);
    pass_gate();
    ready();
    pause();
}

// Threads take both locks in one order, for ever.
static void busy() {
    auto work = [](void *) -> void * {
        for (;;) {
            Hold hold(accounts->lock);
            credit(accounts + 1);
            usleep(500);
        }
    };
    start_bystanders();
    start("third", work, nullptr);
    run_pair(work, work, nullptr);
}

SCENARIOS(S(crossed), S(crossed_reader), S(slow), S(released), S(busy))
