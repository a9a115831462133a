// Another process, or the kernel through io_uring, can order two threads by steps that are not seen here. So all that
// leads outside counts as one object: whoever hears from there comes after whoever has told it anything.
#pragma once
#include "order.h"

INLINE void outside_tell(void) { release(OUTSIDE, PROCESS); }
INLINE void outside_hear(void) { acquire(OUTSIDE, PROCESS); }

// Shared mappings lead outside. These keep the list of them.
void shared_add(uintptr_t start, size_t size);
void shared_remove(uintptr_t start, size_t size);

extern uint32_t shared_count;
bool shared_search(uintptr_t address);
INLINE bool is_shared(uintptr_t address) { return unlikely(peek(shared_count)) && shared_search(address); }
