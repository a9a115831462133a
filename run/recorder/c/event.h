// The events that the recorder writes. trace/event.go says what each one means.
#pragma once
#include "system.h"

enum kind {
    EVENT_PROCESS = 1, EVENT_MODULE, EVENT_STACK,
    EVENT_CREATE, EVENT_START, EVENT_NAME, EVENT_EXIT, EVENT_JOINING, EVENT_JOINED,
    EVENT_HOLDING, EVENT_REQUEST, EVENT_HAND_OVER, EVENT_TAKE_OVER, EVENT_DISOWN, EVENT_DESTROY,
    EVENT_OPEN, EVENT_CLOSE, EVENT_POST, EVENT_CONSUMED, EVENT_SIGNAL, EVENT_WOKEN, EVENT_ARRIVE, EVENT_PASSED,
    EVENT_PUBLISH, EVENT_OBSERVE,
    EVENT_SOURCE_STACK = 64, EVENT_INTERPRETER_LOCK,
};

struct event {
    uint16_t words;  // of payload, which follows
    uint8_t kind;
    uint8_t timed;
    uint32_t thread;
    uint64_t epoch;
    uint64_t object, value, stack;
    uint64_t kept;
};

enum mode {
    MODE_MUTEX = 0, MODE_RWLOCK = 1, MODE_SEMAPHORE = 2, MODE_KIND = 3,
    MODE_READ = 4,
    MODE_TRIED = 8,           // the thread would not have waited for good
    MODE_WRITERS_FIRST = 16,  // a waiting writer holds this reader back
    MODE_LENT = 32,           // given up for the length of a wait on a condition variable
    MODE_SPINLOCK = 64,
};

// One acquisition of a lock.
struct claim {
    uintptr_t address;
    uint32_t serial;  // tells the locks that have had this address apart
    uint32_t mode;
    uint64_t stack;
    uint64_t epoch;
};

#define WORDS(bytes) (((bytes) + 7) / 8)
