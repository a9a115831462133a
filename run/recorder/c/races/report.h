// Logs the pairs of accesses that nothing has ordered.
#pragma once
#include "context.h"

// These follow the events of event.h. trace/race.go says what each one means.
enum { EVENT_TRANSLATE = 96, EVENT_PAIR, EVENT_UNCHECKED };

// The cell has the earlier access. in_lock is set if the address has been the object of an exchange.
void report_pair(struct thread_slot *self, struct access *access, uintptr_t address, uint64_t cell, bool in_lock);

void report_process_name(uint64_t name[2]);
