// Whoever gets from a queue.SimpleQueue comes after whoever has put. It takes no lock unless it must wait.
#include "ordering.h"
#include "python.h"

typedef object *queue_method(object *self, void *a, void *b, void *c, void *d);
#define QUEUE_METHODS(X) X(put, true) X(put_nowait, true) X(get, false) X(get_nowait, false)
#define DEFINE_QUEUE_HOOK(name, puts)                                                 \
    static queue_method *original_##name;                                             \
    static object *hook_##name(object *queue, void *a, void *b, void *c, void *d) { \
        if (puts) publish(queue);                                                     \
        object *result = original_##name(queue, a, b, c, d);                          \
        if (!puts && result) RECORD(self) self->unobserved = queue;                   \
        return result;                                                                \
    }
QUEUE_METHODS(DEFINE_QUEUE_HOOK)

// Its module may be imported at any time, so this is tried at each new stack. To start a thread is to have one.
void python_hook_queue(void) {
    static uint32_t hooked;
    object *module = peek(hooked) ? NULL : item(PySys_GetObject("modules"), "_queue");
    if (!module) return;
    object *type = item(PyModule_GetDict(module), "SimpleQueue");
    for (struct definition *entry = type && replace(hooked, 0, 1) ? PyType_GetSlot(type, METHOD_TABLE) : NULL; entry && entry->name; entry++) {
#define REPLACE_IN_QUEUE(method, ...) \
    if (equals(entry->name, #method)) original_##method = (void *)entry->function, store(entry->function, (void *)hook_##method);
        QUEUE_METHODS(REPLACE_IN_QUEUE)
    }
    PyErr_Clear();
}
