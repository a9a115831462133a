// The parallel regions and barriers of gcc's libgomp.
#include "next.h"
#include "team.h"

// The hooks are bound to these versions, so a program without OpenMP cannot come upon them.
#define REGIONS(X)                                                                                               \
    X(GOMP_parallel, 4.0) X(GOMP_parallel_sections, 4.0) X(GOMP_parallel_loop_static, 4.0)                       \
    X(GOMP_parallel_loop_dynamic, 4.0) X(GOMP_parallel_loop_guided, 4.0) X(GOMP_parallel_loop_runtime, 4.0)      \
    X(GOMP_parallel_loop_nonmonotonic_dynamic, 4.5) X(GOMP_parallel_loop_nonmonotonic_guided, 4.5)               \
    X(GOMP_parallel_loop_nonmonotonic_runtime, 5.0) X(GOMP_parallel_loop_maybe_nonmonotonic_runtime, 5.0)
#define BARRIERS(X)                                                                                              \
    X(GOMP_barrier, 1.0) X(GOMP_loop_end, 1.0) X(GOMP_sections_end, 1.0)                                         \
    X(GOMP_barrier_cancel, 4.0) X(GOMP_loop_end_cancel, 4.0) X(GOMP_sections_end_cancel, 4.0)

// A process may have several copies of libgomp, each seen only by the plug-in that brought it.
struct runtime {
#define REGION_FIELD(name, ...) void (*name)(void (*)(void *), void *, WORDS_IN);
#define BARRIER_FIELD(name, ...) bool (*name)(void);
    REGIONS(REGION_FIELD) BARRIERS(BARRIER_FIELD)
};

FROM_LIBC void *dlopen(const char *path, int flags);

// Returns a handle to an object that is loaded already.
static void *loaded(const char *path) {
    enum { LAZY = 1, NO_LOAD = 4 };
    return dlopen(path, LAZY | NO_LOAD);
}

static void *object_at(const void *address) {
    struct object_info info;
    return address && dladdr(address, &info) ? loaded(info.path) : NULL;
}

static void *runtime_of(void *object) {
    void *barrier = object ? dlsym(object, "GOMP_barrier") : NULL;
    if (object) REAL(dlclose)(object);
    return barrier;
}

// Searches as the loader would have: the global scope, and then what the caller's object needs. After a tail
// call, or if the object relies on its host, any will do. The handle keeps the runtime from being unloaded.
static void *find_runtime(const void *caller) {
    const struct link_map { uintptr_t bias; const char *path; void *dynamic; const struct link_map *next; } *object;
    void *barrier = dlsym(AFTER_THIS_LIBRARY, "GOMP_barrier") ?: runtime_of(object_at(caller));
    for (object = barrier ? NULL : dlopen(NULL, 1); object && !barrier; object = object->next) barrier = runtime_of(loaded(object->path));
    return object_at(barrier);
}

static const struct runtime *runtime_for(const void *caller) {
    static struct runtime runtimes[16];
    static void *handles[LENGTH(runtimes)];
    static __thread struct { const void *caller; const struct runtime *runtime; } recent[16];
    __auto_type known = &recent[mix(0, (uintptr_t)caller) % LENGTH(recent)];
    if (likely(known->caller == caller)) return known->runtime;

    void *handle = find_runtime(caller);
    size_t i = 0;
    while (i < LENGTH(runtimes) - 1 && !replace(handles[i], NULL, handle) && handles[i] != handle) i++;
#define RESOLVE(name, ...) runtimes[i].name = dlsym(handle, #name);
    REGIONS(RESOLVE) BARRIERS(RESOLVE)
    dlerror();
    known->caller = caller;
    return known->runtime = &runtimes[i];
}

static __thread struct member *member;

static void take_part(void *team) {
    struct member self, *outer = member;
    enter(member = &self, team);
    self.team->routine(self.team->argument);
    tell(&self, &self.team->end);
    member = outer;
}

static bool pass(bool (*barrier)(void)) {
    struct member *self = member;
    if (!self) return barrier();
    arrive(self);
    bool cancelled = barrier();
    leave(self);
    return cancelled;
}

#define HOOK_REGION(name, version)                                                                       \
    HOOK_AS(#name "@GOMP_" #version) void hook_##name(void (*routine)(void *), void *argument, WORDS_IN) { \
        struct team team = {routine, argument, runtime_for(routine), .start = 1};                        \
        publish(&team.start);                                                                            \
        team.runtime->name(take_part, &team, WORDS_ON);                                                  \
        hear(&team.end, &(uint32_t){0});                                                                 \
    }

// A member asks its team, because the loader may be locked by the thread that began the region.
#define HOOK_BARRIER(name, version)                                                                      \
    HOOK_AS(#name "@GOMP_" #version) bool hook_##name(void) {                                            \
        return pass((member ? member->team->runtime : runtime_for(__builtin_return_address(0)))->name);  \
    }

REGIONS(HOOK_REGION)
BARRIERS(HOOK_BARRIER)
