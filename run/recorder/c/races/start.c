// From here on the process runs in the copies of its modules, this library's and the loader's among them.
#include "../log.h"
#include "code.h"
#include "hooks/hook.h"
#include "kernel.h"
#include "window.h"

extern const struct hook __start_hooks[] __attribute__((visibility("hidden"))), __stop_hooks[] __attribute__((visibility("hidden")));

static void divert(struct thread_slot *self, const struct hook *hook, uintptr_t function) {
    // An older dlsym prefers the older of two versions.
#define PREFER_NEWER(name, ...) if (function == (uintptr_t)real.old_##name) function = (uintptr_t)real.name;
    CONDITION_FUNCTIONS(PREFER_NEWER)
    uintptr_t behind = function ? code_translate(self, function) : 0;
    if (!behind) return;
    *hook->next = (any_function *)behind;
    route_add(self, function, code_translate(self, (uintptr_t)hook->hook));
}

static int (*create_thread)(uintptr_t *, const void *, void *(*)(void *), void *);

// A thread that is started by native code never enters a copy, and could order any two others.
static int create_unless_native(uintptr_t *handle, const void *attributes, void *(*routine)(void *), void *argument) {
    if (own_slot && own_slot->is_native) BUSY(self) window_stop(GAP_UNSEEN_THREAD);
    return create_thread(handle, attributes, routine, argument);
}

static bool prepare(void) {
    if (calls_forbidden()) return window_report_gap(GAP_SECCOMP), false;
    struct thread_slot *self = slot_first();
    if (!self || !code_translate(self, (uintptr_t)prepare) || !code_translate(self, (uintptr_t)real.pthread_create)) return window_report_gap(GAP_NO_COPY), false;
    sampling = ((const struct desk *)log_board())->sampling;
    for (const struct hook *hook = __start_hooks; hook < __stop_hooks; hook++)
        divert(self, hook, (uintptr_t)dlsym(hook->outermost ? NULL : AFTER_THIS_LIBRARY, hook->name));
    dlerror();
    route_add(self, (uintptr_t)leave_copy, (uintptr_t)leave_copy);
    create_thread = real.pthread_create;
    real.pthread_create = create_unless_native;
    signals_intercept_all();
    return true;
}

void races_start(void) {
    if (prepare()) enter_copy();
}
