// The parallel regions and barriers of clang's libomp, through its interface for tools.
#include "team.h"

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
