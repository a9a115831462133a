// A lock-free ring of plain data that runs for some processor time. Unless it is healthy, a third thread adds to the producer's counter.
#include "duet.h"
#include <stdatomic.h>
#include <time.h>

enum { SLOTS = 256 };
static atomic_long head, tail;
long slots[SLOTS], moved;

static void *consume(void *) {
    for (long at = 0;; at++) {
        while (atomic_load_explicit(&head, memory_order_acquire) == at) sched_yield();
        if (slots[at % SLOTS] < 0) return NULL;
        EXPECT(slots[at % SLOTS] == at);
        atomic_store_explicit(&tail, at + 1, memory_order_release);
    }
}

static void *meddle(void *) {
    for (;; sched_yield()) moved++;
}

int main(void) {
    if (!healthy) start("meddler", meddle, NULL);
    pthread_t consumer = start("consumer", consume, NULL);
    for (long at = 0, more = true; more; at++) {
        while (at - atomic_load_explicit(&tail, memory_order_acquire) == SLOTS) sched_yield();
        more = at % SLOTS || clock() < CLOCKS_PER_SEC * 1.2;
        slots[at % SLOTS] = more ? at : -1;
        moved++;
        atomic_store_explicit(&head, at + 1, memory_order_release);
    }
    return pthread_join(consumer, NULL);
}
