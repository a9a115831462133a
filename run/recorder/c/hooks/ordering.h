// What the hooks share that order one thread after another.
#pragma once
#include "../real.h"
#include "../threads.h"

// Returns the stack of a join or another wait, for after_waiting.
uint64_t before_waiting(struct registers caller);
void after_waiting(enum kind kind, uintptr_t object, uint64_t stack, bool timed);

// Whoever observes the address from now on comes after this thread.
void publish(const void *address);

// For what threads meet at: semaphores, barriers and condition variables.
int after_opening(const void *address, unsigned count, int result);
int after_closing(const void *address, int result);
