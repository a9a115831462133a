// threading.Lock and RLock of CPython 3.10 to 3.14.
//
// Beneath them libc sees a try where the program would wait for good, or since 3.13.1 nothing
// at all. So these hooks take the place of the methods in the two types' tables.
#include "../log.h"
#include "locking.h"
#include "ordering.h"
#include "python.h"

static long header_size;

// Events, queues and futures are built on threading.Condition, whose notify does nothing that can be
// seen if nobody waits yet. So whoever enters a Condition comes after whoever has left it.
static bool is_in_condition(const struct calls *calls) {
    static const char module[] = "/threading.py";
    if (!calls->count) return false;
    long size;
    const char *file = text_of(calls->frames[0].file, &size);
    if (size < (long)sizeof module || !equals(file + size + 1 - sizeof module, module)) return false;
    const char *function = text_of(calls->frames[0].function, &size);
    return equals(function, "__enter__") || equals(function, "__exit__") || equals(function, "wait") || equals(function, "_release_save") || equals(function, "_acquire_restore");
}

// A lock is a pointer to a semaphore, or else a PyMutex: one byte, with room for a tag in the padding after it.
static bool is_inline[2];

static struct lock *lock_of(struct thread *self, object *instance, bool reentrant) {
    char *field = (char *)instance + header_size;
    if (!is_inline[reentrant]) return lock_untagged(self, *(void **)field);
    uint32_t *tag = (uint32_t *)field + 1;
    struct lock *lock = lock_tagged(field, load(*tag));
    if (lock) return lock;
    lock = lock_enrol(self, field, tag);
    holds_refresh(self);  // the last lock here may have been freed while it was held
    log_write(&(struct event){.kind = EVENT_CLOSE, .thread = self->number, .object = (uintptr_t)field}, NULL);
    return lock;
}

enum action { ACQUIRE, RESTORE, RELEASE, RELEASE_ALL };

#define METHODS(X)                                                                                     \
    X(acquire, ACQUIRE) X(acquire_lock, ACQUIRE) X(__enter__, ACQUIRE) X(_acquire_restore, RESTORE)    \
    X(release, RELEASE) X(release_lock, RELEASE) X(__exit__, RELEASE) X(_release_save, RELEASE_ALL) X(_at_fork_reinit, RELEASE_ALL)

struct call {
    const struct definition *original;
    bool reentrant;
    object *instance;
    void *a, *b, *c;
};

// What libc sees meanwhile is only how the lock is made.
static object *make(const struct call *call) {
    struct thread *self = thread_enter();
    object *result = call->original->function(call->instance, call->a, call->b, call->c);
    if (self) thread_leave(self);
    return result;
}

// To convert an argument could run the program's code, so only the usual values count.
static bool waits_for_good(const struct call *call) {
    enum { TUPLE_AND_KEYWORDS = 3, NO_ARGUMENTS = 4, VECTOR = 0x80 };
    if (call->original->flags != TUPLE_AND_KEYWORDS) return call->original->flags == NO_ARGUMENTS || (call->original->flags & VECTOR && !call->b);
    if (!call->b && !PyTuple_Size(call->a)) return true;
    object *no_limit = borrowed(PyLong_FromLong(-1)), *blocking = (object *)_Py_TrueStruct, *timeout = no_limit;
    if (!PyArg_ParseTupleAndKeywords(call->a, call->b, "|OO", (const char *[]){"blocking", "timeout", NULL}, &blocking, &timeout)) PyErr_Clear();
    return (blocking == (object *)_Py_TrueStruct || blocking == borrowed(PyLong_FromLong(1))) && timeout == no_limit;
}

static object *take(const struct call *call, bool for_good) {
    struct calls calls;
    struct hold wanted = {0};
    python_read_calls(&calls, LENGTH(calls.frames));
    bool orders = is_in_condition(&calls);
    RECORD(self) {
        struct lock *lock = lock_of(self, call->instance, call->reentrant);
        uint32_t mode = MODE_SEMAPHORE | (for_good ? 0 : MODE_TRIED);  // any thread may release it
        if (lock) holds_request(self, &wanted, lock, mode, python_identify(self, &calls));
    }
    object *result = make(call);
    if (wanted.lock && result && result != (object *)_Py_FalseStruct) RECORD(self) {
        if (peek(wanted.lock->disowned)) holds_take_over(self, &wanted);
        else holds_add(self, &wanted);
        if (orders) log_learning(self, (struct event){.kind = EVENT_OBSERVE, .object = wanted.claim.address});
    }
    return result;
}

static object *give_up(const struct call *call, bool wholly) {
    struct calls calls;
    python_read_calls(&calls, 1);
    bool orders = is_in_condition(&calls);
    RECORD(self) {
        struct lock *lock = lock_of(self, call->instance, call->reentrant);
        if (!lock) continue;
        void *address = (void *)lock->address;
        struct hold *hold = hold_at(self, address);
        if (hold && wholly) hold->again = 0;
        if (!holds_release_quickly(self, address)) holds_release_slowly(self, address, MODE_SEMAPHORE, call->reentrant || wholly ? NULL : lock);
        if (orders) log_sharing(self, (struct event){.kind = EVENT_PUBLISH, .object = (uintptr_t)address}, NULL);
    }
    return make(call);
}

static object *hook(enum action action, struct call call) {
    return action >= RELEASE ? give_up(&call, action == RELEASE_ALL) : take(&call, action == RESTORE || waits_for_good(&call));
}

#define DEFINE_HOOK(name, action, reentrant)                                                         \
    static object *hook_##name##reentrant(object *self, void *a, void *b, void *c) {               \
        return hook(action, (struct call){&original_##name[reentrant], reentrant, self, a, b, c});   \
    }
#define DEFINE_HOOKS(name, action) static struct definition original_##name[2]; DEFINE_HOOK(name, action, 0) DEFINE_HOOK(name, action, 1)
METHODS(DEFINE_HOOKS)

static long size_of(void *type) {
    object *size = PyObject_GetAttrString(type, "__basicsize__");
    long bytes = size ? PyLong_AsLong(size) : 0;
    return Py_DecRef(size), bytes;
}

// A type of any other size than these is left alone.
static void hook_type(object *module, const char *name, bool reentrant) {
    static const long inline_size[] = {8, 24}, pointer_size[] = {24, 32};
    object *type = borrowed(PyObject_GetAttrString(module, name));
    long size = type ? size_of(type) - header_size : 0;
    if (!(is_inline[reentrant] = size == inline_size[reentrant]) && size != pointer_size[reentrant]) return;
    for (struct definition *entry = PyType_GetSlot(type, METHOD_TABLE); entry && entry->name; entry++) {
#define REPLACE(method, ...) \
    if (equals(entry->name, #method)) original_##method[reentrant] = *entry, entry->function = reentrant ? hook_##method##1 : hook_##method##0;
        METHODS(REPLACE)
    }
}

static void hook_locks(void) {
    object *module = item(PySys_GetObject("modules"), "_thread");
    if (!python_stacks_start() || !module) return;
    header_size = size_of(PyBaseObject_Type);
    hook_type(module, "LockType", false);
    hook_type(module, "RLock", true);

    // To drop the GIL and take it again shows which mutex is the GIL's, if there is one.
    struct hold *released = NULL;
    RECORD(self) *(released = self->next) = (struct hold){0};
    PyEval_RestoreThread(PyEval_SaveThread());
    RECORD(self) if (released == self->next && released->lock)
        log_write(&(struct event){.kind = EVENT_INTERPRETER_LOCK, .thread = self->number, .object = released->claim.address}, NULL);
}

// Every interpreter imports posix as it starts, after _thread and before any of the program's code.
static object *(*start_posix)(void);

static object *hook_locks_and_start_posix(void) {
    static uint32_t hooked;
    if (peek(recording) && replace(hooked, 0, 1)) hook_locks(), PyErr_Clear();
    return start_posix();
}

__attribute__((constructor)) static void await_python(void) {
    if (!&PyImport_Inittab || !Py_GetVersion) return;
    const char *version = Py_GetVersion();
    if (!after(version, "3.1") || version[3] < '0' || version[3] > '4') return;
    for (struct builtin *module = PyImport_Inittab; module->name; module++)
        if (equals(module->name, "posix")) start_posix = module->start, module->start = hook_locks_and_start_posix;
}
