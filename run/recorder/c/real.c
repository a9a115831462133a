#include "real.h"

typedef void handler(void);
FROM_LIBC __attribute__((weak)) void *dlvsym(void *handle, const char *name, const char *version);
FROM_LIBC __attribute__((weak)) const char *gnu_get_libc_version(void);
FROM_LIBC __attribute__((weak)) int __register_atfork(handler *, handler *, handler *, void *library);
FROM_LIBC __attribute__((weak)) int pthread_atfork(handler *, handler *, handler *);

struct real real;
bool is_glibc;
unsigned glibc_minor;
static bool resolved;

// To ask for a version at once would pass over another preloaded library, whose function has none.
static void *next_of(const char *name, const char *version, const char *other_version) {
    void *function = dlsym(AFTER_THIS_LIBRARY, name), *wanted;
    if (BY_ARCH(is_glibc, false) && function == dlvsym(AFTER_THIS_LIBRARY, name, other_version) && (wanted = dlvsym(AFTER_THIS_LIBRARY, name, version))) return wanted;
    return function;
}

static unsigned minor_of(const char *release) {
    unsigned minor = 0;
    for (release += sizeof "2." - 1; *release >= '0' && *release <= '9'; release++) minor = minor * 10 + *release - '0';
    return minor;
}

OUT_OF_LINE void real_resolve(void) {
    static uint32_t started;
    if (!replace(started, 0, 1)) return;
    if ((is_glibc = gnu_get_libc_version != NULL)) glibc_minor = minor_of(gnu_get_libc_version());
    real.syscall = dlsym(AFTER_THIS_LIBRARY, "syscall");
#define RESOLVE(name, ...) real.name = dlsym(AFTER_THIS_LIBRARY, #name);
#define RESOLVE_BOTH(name, version) real.name = next_of(#name, version, "GLIBC_2.2.5"), real.old_##name = next_of(#name, "GLIBC_2.2.5", version);
#define RESOLVE_CONDITION(name, ...) RESOLVE_BOTH(name, "GLIBC_2.3.2")
#define RESOLVE_SPAWN(name, ...) RESOLVE_BOTH(name, "GLIBC_2.15")
    PLAIN_FUNCTIONS(RESOLVE)
    CONDITION_FUNCTIONS(RESOLVE_CONDITION)
    SPAWN_FUNCTIONS(RESOLVE_SPAWN)
    if (is_glibc) {
        CLOCK_FUNCTIONS(RESOLVE)
    }
    dlerror();  // not every libc has them all, and the program must not see that failure
    resolved = true;
}

// dlsym may allocate, and an allocator may lock. Such a call finds its function missing,
// and succeeds without it, which is safe since no second thread can exist yet.
int real_missing(void) {
    enum { ENOSYS = 38 };
    return resolved ? ENOSYS : 0;
}

int real_atfork(handler *before, handler *in_parent, handler *in_child) {
    return is_glibc ? __register_atfork(before, in_parent, in_child, NULL) : pthread_atfork(before, in_parent, in_child);
}
