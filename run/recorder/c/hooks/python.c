// threading.Lock and RLock of CPython 3.10 to 3.14, with Python's own stacks.
//
// Beneath them libc sees a try where the program would wait for good, or since 3.13.1 nothing
// at all. So these hooks take the place of the methods in the two types' tables.
#include "../log.h"
#include "locking.h"

typedef struct object object;
typedef object *method(object *self, void *a, void *b, void *c);

// All of this is in Python's stable ABI. It is missing from other programs.
#define FROM_PYTHON extern FROM_LIBC __attribute__((weak))
FROM_PYTHON struct builtin { const char *name; object *(*start)(void); } *PyImport_Inittab;
FROM_PYTHON char PyBaseObject_Type[], PyCode_Type[], _Py_TrueStruct[], _Py_FalseStruct[];
FROM_PYTHON const char *Py_GetVersion(void), *PyUnicode_AsUTF8AndSize(object *, long *);
FROM_PYTHON object *PySys_GetObject(const char *), *PyModule_GetDict(object *), *PyDict_GetItemString(object *, const char *), *PyObject_GetAttrString(void *, const char *);
FROM_PYTHON object *PyEval_GetFrame(void), *PyFrame_GetBack(object *), *PyFrame_GetCode(object *), *PyLong_FromLong(long);
FROM_PYTHON void *PyType_GetSlot(void *, int), *PyEval_SaveThread(void), PyEval_RestoreThread(void *), Py_DecRef(object *), PyErr_Clear(void);
FROM_PYTHON int PyFrame_GetLineNumber(object *), PyArg_ParseTupleAndKeywords(object *, object *, const char *, const char **, ...);
FROM_PYTHON long PyLong_AsLong(object *), PyObject_Hash(object *), PyTuple_Size(object *);
FROM_PYTHON int PyFrame_GetLasti(object *);  // since 3.11, when lines became slow to find

// For a reference that something else keeps alive.
static object *borrowed(object *reference) { return Py_DecRef(reference), reference; }

static bool starts_with(const char *text, const char *start) {
    while (*start && *text == *start) text++, start++;
    return !*start;
}

static bool is(const char *text, const char *other) { return starts_with(text, other) && starts_with(other, text); }

static const char *text_of(object *string, long *size) {
    const char *text = PyUnicode_AsUTF8AndSize(string, size);
    return text ?: (PyErr_Clear(), *size = 0, "");
}

struct definition {
    const char *name;
    method *function;
    int flags;
    const char *documentation;
};

enum { METHOD_TABLE = 64 };

// Whoever gets from a queue.SimpleQueue comes after whoever has put. It takes no lock unless it must wait.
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

static object *item(object *dictionary, const char *name) { return dictionary ? PyDict_GetItemString(dictionary, name) : NULL; }

// Its module may be imported at any time, so this is tried at each new stack. To start a thread is to have one.
static void hook_queue(void) {
    static uint32_t hooked;
    object *module = peek(hooked) ? NULL : item(PySys_GetObject("modules"), "_queue");
    if (!module) return;
    object *type = item(PyModule_GetDict(module), "SimpleQueue");
    for (struct definition *entry = type && replace(hooked, 0, 1) ? PyType_GetSlot(type, METHOD_TABLE) : NULL; entry && entry->name; entry++) {
#define REPLACE_IN_QUEUE(method, ...) \
    if (is(entry->name, #method)) original_##method = (void *)entry->function, store(entry->function, (void *)hook_##method);
        QUEUE_METHODS(REPLACE_IN_QUEUE)
    }
    PyErr_Clear();
}

static long header_size, name_offset, file_offset;

struct calls {
    unsigned count;
    struct source_frame { object *frame, *code, *function, *file; } frames[8];
};

static void read_calls(struct calls *calls, unsigned most) {
    calls->count = 0;
    for (object *frame = PyEval_GetFrame(); frame; frame = calls->count < most ? borrowed(PyFrame_GetBack(frame)) : NULL) {
        char *code = (char *)borrowed(PyFrame_GetCode(frame));
        calls->frames[calls->count++] = (struct source_frame){frame, (object *)code, *(object **)(code + name_offset), *(object **)(code + file_offset)};
    }
}

static uint64_t identify(struct thread *self, const struct calls *calls) {
    const struct source_frame *frame, *end = calls->frames + calls->count;
    uint64_t id = 1;
    for (frame = calls->frames; frame < end; frame++) {
        uint64_t place = (PyFrame_GetLasti ?: PyFrame_GetLineNumber)(frame->frame);
        id = mix(mix(id + (uintptr_t)frame->code + (place << 48), PyObject_Hash(frame->function)), PyObject_Hash(frame->file));
    }
    if (!seen_add(&self->seen, id)) return id;
    hook_queue();

    _Alignas(8) char payload[2048] = {0}, *at = payload;
    for (frame = calls->frames; frame < end; frame++) {
        long function_size, file_size;
        uint32_t line = PyFrame_GetLineNumber(frame->frame);
        const char *function = text_of(frame->function, &function_size), *file = text_of(frame->file, &file_size);
        if ((long)sizeof line + function_size + file_size + 2 > payload + sizeof payload - at) break;
        at = (char *)memcpy(at, &line, sizeof line) + sizeof line;
        at = (char *)memcpy(at, function, function_size) + function_size + 1;
        at = (char *)memcpy(at, file, file_size) + file_size + 1;
    }
    log_write(&(struct event){.kind = EVENT_SOURCE_STACK, .words = WORDS(at - payload), .thread = self->number, .stack = id}, payload);
    return id;
}

// Events, queues and futures are built on threading.Condition, whose notify does nothing that can be
// seen if nobody waits yet. So whoever enters a Condition comes after whoever has left it.
static bool is_in_condition(const struct calls *calls) {
    static const char module[] = "/threading.py";
    if (!calls->count) return false;
    long size;
    const char *file = text_of(calls->frames[0].file, &size);
    if (size < (long)sizeof module || !is(file + size + 1 - sizeof module, module)) return false;
    const char *function = text_of(calls->frames[0].function, &size);
    return is(function, "__enter__") || is(function, "__exit__") || is(function, "wait") || is(function, "_release_save") || is(function, "_acquire_restore");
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
    read_calls(&calls, LENGTH(calls.frames));
    bool orders = is_in_condition(&calls);
    RECORD(self) {
        struct lock *lock = lock_of(self, call->instance, call->reentrant);
        uint32_t mode = MODE_SEMAPHORE | (for_good ? 0 : MODE_TRIED);  // any thread may release it
        if (lock) holds_request(self, &wanted, lock, mode, identify(self, &calls));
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
    read_calls(&calls, 1);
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
    if (is(entry->name, #method)) original_##method[reentrant] = *entry, entry->function = reentrant ? hook_##method##1 : hook_##method##0;
        METHODS(REPLACE)
    }
}

static void hook_locks(void) {
    enum { MEMBER_TABLE = 72 };
    const struct { const char *name; int type; long offset, unused[2]; } *member = PyType_GetSlot(PyCode_Type, MEMBER_TABLE);
    for (; member && member->name; member++) {
        if (is(member->name, "co_name")) name_offset = member->offset;
        if (is(member->name, "co_filename")) file_offset = member->offset;
    }
    object *module = item(PySys_GetObject("modules"), "_thread");
    if (!module || !name_offset || !file_offset) return;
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
    if (!starts_with(version, "3.1") || version[3] < '0' || version[3] > '4') return;
    for (struct builtin *module = PyImport_Inittab; module->name; module++)
        if (is(module->name, "posix")) start_posix = module->start, module->start = hook_locks_and_start_posix;
}
