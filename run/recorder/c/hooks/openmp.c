// The start and the end of a parallel region, and the barriers in it. The runtimes wait by spinning and with system
// calls of their own, which no other hook sees. gcc's libgomp is hooked, and clang's libomp has an interface for tools.
#include "locking.h"
#include "next.h"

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

struct object_info {
    const char *path, *unused[3];
};
FROM_LIBC int dladdr(const void *address, struct object_info *info);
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

struct team {
    void (*routine)(void *);
    void *argument;
    const struct runtime *runtime;
    // Each counts those who have published at it. A thread may reach a barrier before another has left the last, so there are two.
    uint32_t start, end, barriers[2];
};

static __thread struct member {
    struct team *team;
    uint32_t passed, heard[2];
    uint64_t told;     // its progress when the team last knew all that it does
    uint64_t arrived;  // and when it came to the barrier
} *member;

static uint64_t progress(void) { return this_thread ? this_thread->requests + this_thread->epoch : 0; }

static void tell(const struct member *self, uint32_t *place) {
    if (progress() == self->told) return;
    publish(place);
    increment(*place);
}

static void hear(uint32_t *place, uint32_t *heard) {
    if (load(*place) == *heard) return;
    *heard = load(*place);
    RECORD(self) log_learning(self, (struct event){.kind = EVENT_OBSERVE, .object = (uintptr_t)place});
}

static void enter(struct member *self, struct team *team) {
    hear(&team->start, &(uint32_t){0});
    *self = (struct member){.team = team, .told = progress()};
}

static void arrive(struct member *self) {
    tell(self, &self->team->barriers[self->passed % 2]);
    self->arrived = progress();
}

static void leave(struct member *self) {
    unsigned turn = self->passed++ % 2;
    bool ran_tasks = progress() != self->arrived;
    hear(&self->team->barriers[turn], &self->heard[turn]);
    if (!ran_tasks) self->told = progress();
}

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

// OMPT gives a tool one word with each region and each task. They point here, by how many regions the thread has begun itself.
static __thread struct level {
    struct team team;
    struct member member;
} levels[4];
static __thread unsigned depth;

enum { BEGIN = 1 };

static void at_region_begin(__attribute__((unused)) void *task, __attribute__((unused)) void *frame, struct team **region) {
    if (!(*region = ++depth < LENGTH(levels) ? &levels[depth].team : NULL)) return;
    **region = (struct team){.start = 1};
    publish(&(*region)->start);
}

// The region has ended in a barrier.
static void at_region_end(void) {
    if (depth < LENGTH(levels))
        for (unsigned turn = 0; turn < 2; turn++) hear(&levels[depth].team.barriers[turn], &levels[depth].member.heard[turn]);
    depth--;
}

static void at_implicit_task(int end, struct team **region, struct member **task) {
    if (end == BEGIN && (*task = region && *region && depth < LENGTH(levels) ? &levels[depth].member : NULL)) enter(*task, *region);
}

// A worker hears that it has left a region's last barrier only when the next region begins, and is then given none.
static void at_wait(int kind, int end, struct team **region, struct member **task) {
    enum { TASK_WAIT = 5, TASK_GROUP, REDUCTION, TEAMS = 10 };
    if (!region || !task || !*task || kind == TASK_WAIT || kind == TASK_GROUP || kind == REDUCTION || kind >= TEAMS) return;
    (end == BEGIN ? arrive : leave)(*task);
}

static int start_tool(void *(*look_up)(const char *)) {
    enum { REGION_BEGIN = 3, REGION_END = 4, IMPLICIT_TASK = 7, WAIT = 23 };
    int (*set_callback)(int, void *) = look_up("ompt_set_callback");
    if (!set_callback) return false;
    set_callback(REGION_BEGIN, at_region_begin), set_callback(REGION_END, at_region_end);
    set_callback(IMPLICIT_TASK, at_implicit_task), set_callback(WAIT, at_wait);
    return true;
}

static void end_tool(void) {}

FROM_LIBC char *getenv(const char *name);

// There can be only one tool, and the program's own comes first. ThreadSanitizer has one too.
HOOK void *ompt_start_tool(unsigned version, const char *runtime) {
    static void *tool[3] = {start_tool, end_tool};
    void *(*next)(unsigned, const char *) = dlsym(AFTER_THIS_LIBRARY, "ompt_start_tool"), *other = next ? next(version, runtime) : NULL;
    library_start();
    bool gives_way = other || !peek(recording) || getenv("OMP_TOOL_LIBRARIES") || dlsym(NULL, "__tsan_init");
    dlerror();
    return gives_way ? other : tool;
}
