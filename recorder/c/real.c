#include "real.h"

#define NEXT ((void *)-1)

typedef void handler(void);
FROM_LIBC void *dlsym(void *handle, const char *name);
FROM_LIBC char *dlerror(void);
FROM_LIBC __attribute__((weak)) void *dlvsym(void *handle, const char *name, const char *version);
FROM_LIBC __attribute__((weak)) const char *gnu_get_libc_version(void);
FROM_LIBC __attribute__((weak)) int __register_atfork(handler *, handler *, handler *, void *library);
FROM_LIBC __attribute__((weak)) int pthread_atfork(handler *, handler *, handler *);

struct real real;
bool is_glibc;

// On x86-64, glibc has condition variables of two layouts, and dlsym may give the older.
// To ask for the newer at once would pass over another preloaded library.
static void *next(const char *name) {
    void *function = dlsym(NEXT, name);
#ifdef __x86_64__
    bool on_condition = name[0] == 'p' && name[8] == 'c' && name[9] == 'o';
    if (on_condition && is_glibc && function && function == dlvsym(NEXT, name, "GLIBC_2.2.5")) return dlvsym(NEXT, name, "GLIBC_2.3.2");
#endif
    return function;
}

OUT_OF_LINE void real_resolve(void) {
    static uint32_t started;
    if (!replace(started, 0, 1)) return;
    is_glibc = gnu_get_libc_version != NULL;
    real.syscall = next("syscall");
#define RESOLVE(name, ...) real.name = next(#name);
    REAL_FUNCTIONS(RESOLVE)
    dlerror();  // not every libc has them all, and the program must not see that failure
}

int real_not_yet(void) { return 0; }

int real_atfork(handler *before, handler *in_parent, handler *in_child) {
    return is_glibc ? __register_atfork(before, in_parent, in_child, NULL) : pthread_atfork(before, in_parent, in_child);
}
