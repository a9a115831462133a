// Locks in both orders under a seccomp filter that kills for any call but the program's own.
//
//   confined HOW            installs the filter by prctl, syscall, libseccomp, or as strict mode
//   confined HOW COMMAND    installs one that also allows what the loader needs, and runs the command
//   confined none           only locks
//
// HOW "bare" uses an instruction of its own. So does "as-go", which also allows the calls of Go's runtime,
// and comes before the first lock and thread. "read-only" refuses to open a file for writing,
// "no-files" to open any, which only musl can start under, and "refused" is a filter that the kernel does not accept.
#include "fixture.h"
#include <dlfcn.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/syscall.h>

// musl-gcc has no kernel headers.
struct instruction {
    uint16_t code;
    uint8_t yes, no;
    uint32_t k;
};
enum { LOAD = 0x20, AND = 0x54, IF_EQUAL = 0x15, RETURN = 6, ALLOW = 0x7fff0000, KILL = 0x80000000 };
enum { STRICT = 1, FILTER = 2, SET_FILTER = 1, ALL_THREADS = 1 };

static const int own_calls[] = {SYS_write, SYS_futex, SYS_exit_group};
static const int starting_calls[] = {
    SYS_execve, SYS_brk, SYS_mmap, SYS_munmap, SYS_mprotect, SYS_read, SYS_pread64, SYS_close, SYS_fstat, SYS_newfstatat, SYS_fcntl,
    SYS_set_tid_address, SYS_set_robust_list, SYS_prlimit64, SYS_getrandom, SYS_rt_sigaction, SYS_rt_sigprocmask, SYS_clone,
    SYS_prctl, SYS_membarrier, 435 /* clone3 */,
#ifdef __x86_64__
    SYS_access, SYS_arch_prctl, 334 /* rseq */,
#else
    SYS_faccessat, 293 /* rseq */,
#endif
};
static const int runtime_calls[] = {
    SYS_mmap, SYS_munmap, SYS_mprotect, SYS_madvise, SYS_brk, SYS_getrandom, SYS_rt_sigaction, SYS_rt_sigprocmask, SYS_gettid, SYS_getpid,
    SYS_sched_yield, SYS_nanosleep, SYS_clone, 435 /* clone3 */, SYS_set_robust_list, SYS_membarrier,
#ifdef __x86_64__
    334 /* rseq */,
#else
    293 /* rseq */,
#endif
};
static const int opening_calls[] = {
    SYS_openat,
#ifdef SYS_open
    SYS_open,
#endif
};
#define COUNT(array) (sizeof(array) / sizeof *(array))

static struct instruction code[128];
static struct {
    unsigned short length;
    struct instruction *code;
} filter = {0, code};

static void add(struct instruction instruction) { code[filter.length++] = instruction; }

static void allow(const int *calls, size_t count) {
    for (size_t i = 0; i < count; i++) add((struct instruction){IF_EQUAL, 0, 1, calls[i]}), add((struct instruction){RETURN, 0, 0, ALLOW});
}

static void refuse_opening_to_write(void) {
    enum { THIRD_ARGUMENT = 32 };
    add((struct instruction){IF_EQUAL, 0, 5, SYS_openat});
    add((struct instruction){LOAD, 0, 0, THIRD_ARGUMENT});
    add((struct instruction){AND, 0, 0, O_WRONLY | O_RDWR});
    add((struct instruction){IF_EQUAL, 0, 1, 0});
    add((struct instruction){RETURN, 0, 0, ALLOW});
    add((struct instruction){RETURN, 0, 0, KILL});
}

static long by_libseccomp(void) {
    enum { ATTRIBUTE_ALL_THREADS = 4 };
    void *library = dlopen("libseccomp.so.2", RTLD_NOW);
    if (!library) return -1;
    void *context = ((void *(*)(uint32_t))dlsym(library, "seccomp_init"))(KILL);
    ((int (*)(void *, int, uint32_t))dlsym(library, "seccomp_attr_set"))(context, ATTRIBUTE_ALL_THREADS, 1);
    for (size_t i = 0; i < COUNT(own_calls); i++)
        ((int (*)(void *, uint32_t, int, unsigned, ...))dlsym(library, "seccomp_rule_add"))(context, ALLOW, own_calls[i], 0);
    return ((int (*)(void *))dlsym(library, "seccomp_load"))(context);
}

static long by_instruction(void) {
#ifdef __x86_64__
    long result = SYS_seccomp;
    __asm__ volatile("syscall" : "+a"(result) : "D"(SET_FILTER), "S"(0), "d"(&filter) : "rcx", "r11", "memory");
#else
    register long number __asm__("x8") = SYS_seccomp, result __asm__("x0") = SET_FILTER, flags __asm__("x1") = 0, address __asm__("x2") = (long)&filter;
    __asm__ volatile("svc 0" : "+r"(result) : "r"(number), "r"(flags), "r"(address) : "memory");
#endif
    return result;
}

static void confine(const char *how, int starts) {
    add((struct instruction){LOAD, 0, 0, 0});
    if (!strcmp(how, "read-only")) refuse_opening_to_write();
    allow(own_calls, COUNT(own_calls));
    if (!strcmp(how, "as-go")) allow(runtime_calls, COUNT(runtime_calls));
    if (starts) allow(starting_calls, COUNT(starting_calls));
    if (starts && strcmp(how, "no-files")) allow(opening_calls, COUNT(opening_calls));
    if (strcmp(how, "refused")) add((struct instruction){RETURN, 0, 0, KILL});
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    long failed = !strcmp(how, "strict")       ? prctl(PR_SET_SECCOMP, STRICT, 0, 0, 0)
                  : !strcmp(how, "syscall")    ? syscall(SYS_seccomp, SET_FILTER, ALL_THREADS, &filter)
                  : !strcmp(how, "libseccomp") ? by_libseccomp()
                  : !strcmp(how, "bare")       ? by_instruction()
                  : !strcmp(how, "as-go")      ? by_instruction()
                  : !strcmp(how, "refused")    ? !prctl(PR_SET_SECCOMP, FILTER, &filter, 0, 0) || !prctl(PR_SET_SECCOMP, FILTER, 8, 0, 0)
                                               : prctl(PR_SET_SECCOMP, FILTER, &filter, 0, 0);
    if (failed) abort();
}

static pthread_mutex_t cell = PTHREAD_MUTEX_INITIALIZER, yard = PTHREAD_MUTEX_INITIALIZER;
static atomic_int turn;
static int strict;

NOINLINE static void take_both(pthread_mutex_t *outer, pthread_mutex_t *inner) {
    pthread_mutex_lock(outer);
    pthread_mutex_lock(inner);
    pthread_mutex_unlock(inner);
    pthread_mutex_unlock(outer);
}

static void *guard(void *unused) {
    turn = 1;
    while (turn != 2) continue;
    take_both(&yard, &cell);
    turn = 3;
    if (strict) syscall(SYS_exit, 0);
    for (;;) continue;
    return unused;
}

int main(int argc, char **argv) {
    if (argc > 2) {
        confine(argv[1], 1);
        execv(argv[2], argv + 2);
        abort();
    }
    pthread_t thread;
    strict = !strcmp(argv[1], "strict");
    int early = !strcmp(argv[1], "as-go");
    if (early) confine(argv[1], 0);
    if (pthread_create(&thread, NULL, guard, NULL)) abort();
    while (turn != 1) continue;
    if (!early && strcmp(argv[1], "none")) confine(argv[1], 0);
    take_both(&cell, &yard);
    turn = 2;
    while (turn != 3) continue;
    if (write(STDERR_FILENO, "survived\n", 9) != 9) abort();
    syscall(strict ? SYS_exit : SYS_exit_group, 0);
}
