#include "ordering.h"

#include "../log.h"

uint64_t before_waiting(struct registers caller) {
    uint64_t stack = 0;
    RECORD(self) stack = stack_of(self, caller);
    return stack;
}

void after_waiting(enum kind kind, uintptr_t object, uint64_t stack, bool timed) {
    RECORD(self) log_with_holds(self, (struct event){.kind = kind, .timed = timed, .object = object, .stack = stack});
}

void publish(const void *address) {
    RECORD(self) if (peek(threaded)) log_sharing(self, (struct event){.kind = EVENT_PUBLISH, .object = (uintptr_t)address}, NULL);
}

int after_opening(const void *address, unsigned count, int result) {
    if (!result) RECORD(self) log_write(&(struct event){.kind = EVENT_OPEN, .thread = self->number, .object = (uintptr_t)address, .value = count}, NULL);
    return result;
}

int after_closing(const void *address, int result) {
    if (!result) RECORD(self) log_write(&(struct event){.kind = EVENT_CLOSE, .thread = self->number, .object = (uintptr_t)address}, NULL);
    return result;
}
