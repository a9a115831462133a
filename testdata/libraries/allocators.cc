// An allocator calls back for more memory while it has a lock of its own, and the callback takes one of the program's.
#include <sys/mman.h>

#include "scenario.h"

static pthread_mutex_t budget = PTHREAD_MUTEX_INITIALIZER;
static thread_local bool is_metered;
static bool holder_allocates;
static void *volatile kept;

static void charge() {
    if (!is_metered) return;
    is_metered = false;
    pass_gate();
    pthread_mutex_lock(&budget);
    pthread_mutex_unlock(&budget);
}

#ifdef JEMALLOC
#include <jemalloc/jemalloc.h>

static extent_hooks_t *usual, hooks;
static unsigned arena;

static void meter() {
    size_t size = sizeof usual;
    mallctl("arena.0.extent_hooks", &usual, &size, nullptr, 0);
    hooks = *usual;
    hooks.alloc = [](extent_hooks_t *, auto... rest) { return charge(), usual->alloc(usual, rest...); };
    extent_hooks_t *own = &hooks;
    size = sizeof arena;
    mallctl("arenas.create", &arena, &size, &own, sizeof own);
}

static void allocate() { kept = mallocx(64 << 20, MALLOCX_ARENA(arena) | MALLOCX_TCACHE_NONE); }
#else
#include <gperftools/malloc_extension.h>

static void meter() {
    static struct : SysAllocator {
        SysAllocator *usual = MallocExtension::instance()->GetSystemAllocator();
        void *Alloc(size_t size, size_t *actual, size_t alignment) override { return charge(), usual->Alloc(size, actual, alignment); }
    } metered;
    MallocExtension::instance()->SetSystemAllocator(&metered);
}

static void allocate() { kept = malloc(64 << 20); }
#endif

static void run() {
    meter();
    run_pair([](void *) -> void * { return is_metered = true, allocate(), nullptr; },
             [](void *) -> void * {
                 if (holder_allocates) pthread_mutex_lock(&budget);
                 pass_gate();
                 return allocate(), nullptr;
             }, nullptr);
}

static void crossed() { holder_allocates = true, run(); }
static void slow() { pthread_mutex_lock(&budget), run(); }

SCENARIOS(S(crossed), S(slow))
