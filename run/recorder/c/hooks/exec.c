// These may run in a child of vfork, so they use only the stack.
#include <stdarg.h>

#include "../environment.h"
#include "../real.h"

#define COMPLETE(env) ({                                                                    \
    bool withdrawing;                                                                       \
    size_t room = environment_room(env, &withdrawing);                                      \
    room ? environment_complete(env, withdrawing, __builtin_alloca(room)) : (strings)env;   \
})

HOOK int execve(const char *path, strings argv, strings env) { return REAL(execve)(path, argv, COMPLETE(env)); }

HOOK int execvpe(const char *name, strings argv, strings env) { return REAL(execvpe)(name, argv, COMPLETE(env)); }

HOOK int fexecve(int fd, strings argv, strings env) { return REAL(fexecve)(fd, argv, COMPLETE(env)); }

HOOK_BOTH(2.15, posix_spawn, (int *pid, const char *path, const void *actions, const void *attributes, strings argv, strings env),
          return next(pid, path, actions, attributes, argv, COMPLETE(env)))

HOOK_BOTH(2.15, posix_spawnp, (int *pid, const char *name, const void *actions, const void *attributes, strings argv, strings env),
          return next(pid, name, actions, attributes, argv, COMPLETE(env)))

// These call no exported name, which the program may have taken for a function of its own.
static int by_path(const char *path, strings argv) {
    strings env = COMPLETE(environ);
    return env == environ ? REAL(execv)(path, argv) : REAL(execve)(path, argv, env);
}

static int by_name(const char *name, strings argv) {
    strings env = COMPLETE(environ);
    return env == environ ? REAL(execvp)(name, argv) : REAL(execvpe)(name, argv, env);
}

HOOK int execv(const char *path, strings argv) { return by_path(path, argv); }

HOOK int execvp(const char *name, strings argv) { return by_name(name, argv); }

// Declares argv, and leaves rest just after its end.
#define COLLECT(first)                                                         \
    va_list rest;                                                              \
    size_t count = 0;                                                          \
    va_start(rest, first);                                                     \
    for (const char *next = first; next; next = va_arg(rest, char *)) count++; \
    va_end(rest);                                                              \
    char *argv[count + 1];                                                     \
    va_start(rest, first);                                                     \
    for (size_t i = 0; i <= count; i++) argv[i] = i ? va_arg(rest, char *) : first

HOOK int execl(const char *path, char *first, ...) {
    COLLECT(first);
    va_end(rest);
    return by_path(path, argv);
}

HOOK int execlp(const char *name, char *first, ...) {
    COLLECT(first);
    va_end(rest);
    return by_name(name, argv);
}

HOOK int execle(const char *path, char *first, ...) {
    COLLECT(first);
    strings env = va_arg(rest, strings);
    va_end(rest);
    return REAL(execve)(path, argv, COMPLETE(env));
}
