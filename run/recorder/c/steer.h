// Steers threads into a predicted deadlock, by a plan from recorder/plan.go.
//
// Each thread of the cycle has a role, which any thread may take that reaches the same
// stack. All first meet at their gates, holding nothing. Then each in turn goes on to
// the request that will block it, and pauses before it until the last has arrived.
#pragma once
#include "threads.h"

extern bool steering;

void steer_start(void);
void steer_before_lock(struct thread *self, const void *address, uint64_t stack);
void steer_before_wait(struct thread *self, uint64_t stack);
void steer_released(struct thread *self, const void *address);
