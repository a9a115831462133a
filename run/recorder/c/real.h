// The functions that the hooks stand in front of, and the few others that come from libc.
#pragma once
#include "system.h"

struct timespec;
typedef const struct timespec *deadline;
typedef char *const *strings;

#define PLAIN_FUNCTIONS(X)                                                                 \
    X(pthread_mutex_lock, void *)                                                          \
    X(pthread_mutex_unlock, void *)                                                        \
    X(pthread_mutex_trylock, void *)                                                       \
    X(pthread_mutex_init, void *, const void *)                                            \
    X(pthread_mutex_destroy, void *)                                                       \
    X(pthread_mutex_timedlock, void *, deadline)                                           \
    X(pthread_rwlock_init, void *, const void *)                                           \
    X(pthread_rwlock_destroy, void *)                                                      \
    X(pthread_rwlock_rdlock, void *)                                                       \
    X(pthread_rwlock_wrlock, void *)                                                       \
    X(pthread_rwlock_tryrdlock, void *)                                                    \
    X(pthread_rwlock_trywrlock, void *)                                                    \
    X(pthread_rwlock_timedrdlock, void *, deadline)                                        \
    X(pthread_rwlock_timedwrlock, void *, deadline)                                        \
    X(pthread_rwlock_unlock, void *)                                                       \
    X(sem_init, void *, int, unsigned)                                                     \
    X(sem_destroy, void *)                                                                 \
    X(sem_post, void *)                                                                    \
    X(sem_wait, void *)                                                                    \
    X(sem_trywait, void *)                                                                 \
    X(sem_timedwait, void *, deadline)                                                     \
    X(pthread_barrier_init, void *, const void *, unsigned)                                \
    X(pthread_barrier_destroy, void *)                                                     \
    X(pthread_barrier_wait, void *)                                                        \
    X(pthread_once, void *, void (*)(void))                                                \
    X(pthread_create, uintptr_t *, const void *, void *(*)(void *), void *)                \
    X(pthread_join, uintptr_t, void **)                                                    \
    X(pthread_tryjoin_np, uintptr_t, void **)                                              \
    X(pthread_timedjoin_np, uintptr_t, void **, deadline)                                  \
    X(pthread_setname_np, uintptr_t, const char *)                                         \
    X(mtx_destroy, void *)                                                                 \
    X(mtx_lock, void *)                                                                    \
    X(mtx_trylock, void *)                                                                 \
    X(mtx_timedlock, void *, deadline)                                                     \
    X(mtx_unlock, void *)                                                                  \
    X(cnd_signal, void *)                                                                  \
    X(cnd_broadcast, void *)                                                               \
    X(cnd_destroy, void *)                                                                 \
    X(cnd_wait, void *, void *)                                                            \
    X(cnd_timedwait, void *, void *, deadline)                                             \
    X(call_once, void *, void (*)(void))                                                   \
    X(thrd_create, uintptr_t *, void *(*)(void *), void *)                                 \
    X(thrd_join, uintptr_t, int *)                                                         \
    X(execve, const char *, strings, strings)                                              \
    X(execvpe, const char *, strings, strings)                                             \
    X(fexecve, int, strings, strings)                                                      \
    X(execv, const char *, strings)                                                        \
    X(execvp, const char *, strings)                                                       \
    X(prctl, int, long, long, long, long)                                                  \
    X(dlclose, void *)

// musl lacks these.
#define CLOCK_FUNCTIONS(X)                                                                 \
    X(pthread_mutex_clocklock, void *, int, deadline)                                      \
    X(pthread_rwlock_clockrdlock, void *, int, deadline)                                   \
    X(pthread_rwlock_clockwrlock, void *, int, deadline)                                   \
    X(pthread_cond_clockwait, void *, void *, int, deadline)                               \
    X(sem_clockwait, void *, int, deadline)                                                \
    X(pthread_clockjoin_np, uintptr_t, void **, int, deadline)

// On x86-64 glibc has an old function under each of these names too, which behaves differently.
#define CONDITION_FUNCTIONS(X)                                                             \
    X(pthread_cond_signal, void *)                                                         \
    X(pthread_cond_broadcast, void *)                                                      \
    X(pthread_cond_destroy, void *)                                                        \
    X(pthread_cond_wait, void *, void *)                                                   \
    X(pthread_cond_timedwait, void *, void *, deadline)
#define SPAWN_FUNCTIONS(X)                                                                 \
    X(posix_spawn, int *, const char *, const void *, const void *, strings, strings)      \
    X(posix_spawnp, int *, const char *, const void *, const void *, strings, strings)

extern struct real {
#define FIELD(name, ...) int (*name)(__VA_ARGS__);
#define FIELDS(name, ...) FIELD(name, __VA_ARGS__) FIELD(old_##name, __VA_ARGS__)
    PLAIN_FUNCTIONS(FIELD) CLOCK_FUNCTIONS(FIELD) CONDITION_FUNCTIONS(FIELDS) SPAWN_FUNCTIONS(FIELDS)
#undef FIELDS
#undef FIELD
    long (*syscall)(long, long, long, long, long, long, long);
} real;

extern bool is_glibc;
extern unsigned glibc_minor;  // 0 for musl

void real_resolve(void);
int real_missing(void);
int real_atfork(void (*before)(void), void (*in_parent)(void), void (*in_child)(void));

#define RESOLVED(field) (likely(field) ? (field) : (real_resolve(), (field) ?: (__typeof__(field))(void *)real_missing))
#define REAL(name) RESOLVED(real.name)

// A plain hook takes every reference to its name, of whatever version.
#define HOOK __attribute__((visibility("default")))
#define HOOK_AS(version) HOOK __attribute__((symver(version)))

// For a function that older releases lack, and that a program may probe for. The hook takes only the
// references that name one of its versions, and so were linked with a libc that has it.
#define HOOK_SINCE(release, type, name) HOOK_AS(#name "@GLIBC_" #release) HOOK_AS(#name "@GLIBC_2.34") type hook_##name

// For a name with two functions. Each has a hook, in whose body next is that function.
#ifdef __x86_64__
#define HOOK_BOTH(release, name, parameters, ...)                                                                    \
    HOOK_AS(#name "@GLIBC_2.2.5") int hook_old_##name parameters { __auto_type next = REAL(old_##name); __VA_ARGS__; } \
    HOOK_AS(#name "@@GLIBC_" #release) int hook_##name parameters { __auto_type next = REAL(name); __VA_ARGS__; }
#else
#define HOOK_BOTH(release, name, parameters, ...) HOOK int name parameters { __auto_type next = REAL(name); __VA_ARGS__; }
#endif

#define FROM_LIBC __attribute__((visibility("default")))

#define AFTER_THIS_LIBRARY ((void *)-1)
FROM_LIBC void *dlsym(void *handle, const char *name);
FROM_LIBC char *dlerror(void);

struct object_info {
    const char *path, *unused[3];
};
FROM_LIBC int dladdr(const void *address, struct object_info *info);

struct object;
FROM_LIBC int dl_iterate_phdr(int (*visit)(const struct object *, size_t, void *), void *argument);
FROM_LIBC uintptr_t getauxval(unsigned long type);

FROM_LIBC uintptr_t pthread_self(void);
FROM_LIBC int pthread_getcpuclockid(uintptr_t thread, int *clock);
FROM_LIBC int pthread_key_create(unsigned *key, void (*destructor)(void *));
FROM_LIBC int pthread_setspecific(unsigned key, const void *value);
