// What translation could disturb. Each scenario has a second thread, so that checks are on, and exits 0 if all is as it should be.
#include "duet.h"
#include <execinfo.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <setjmp.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>

static void *wait_for_ever(void *) { idle(); }
__attribute__((constructor)) static void start_bystander(void) { start("bystander", wait_for_ever, NULL); }

extern char faulting[], resuming[];
static void skip_fault(int, siginfo_t *, void *context) {
    greg_t *pc = &((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
    EXPECT(*pc == (greg_t)faulting);
    *pc = (greg_t)resuming;
}

static void fault(void) {
    struct sigaction old, action = {.sa_sigaction = skip_fault, .sa_flags = SA_SIGINFO};
    sigaction(SIGSEGV, &action, NULL);
    EXPECT(!sigaction(SIGSEGV, NULL, &old) && old.sa_sigaction == skip_fault);
    long address = 16;
    __asm__ volatile("faulting: mov (%0), %0; ud2; resuming:" : "+r"(address));
    EXPECT(address == 16);
}

static atomic_long ticks;
static sigjmp_buf escape;
static void tick(int) {
    void *frames[32];
    backtrace(frames, 32);
    if (++ticks == 1000) alarm(0);
}
static void flee(int) { siglongjmp(escape, 1); }

static NOINLINE double churn(long rounds) {
    static __thread long table[512];
    double sum = 0;
    memset(table, 0, sizeof table);
    for (long i = 0; i < rounds; i++) {
        pthread_mutex_lock(&guard);
        sum += (table[i * 7 % 512] += i) % 3 * 0.5;
        pthread_mutex_unlock(&guard);
    }
    return sum;
}

static bool is_blocked(int number) {
    sigset_t blocked;
    return pthread_sigmask(SIG_BLOCK, NULL, &blocked), sigismember(&blocked, number);
}

static void storm(void) {
    void *frame;
    double calm = churn(3000);
    backtrace(&frame, 1);  // which loads the unwinder
    signal(SIGALRM, tick);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
    while (ticks < 1000) EXPECT(churn(3000) == calm && !is_blocked(SIGALRM));
    signal(SIGUSR1, flee);
    if (!sigsetjmp(escape, 1)) raise(SIGUSR1), EXPECT(!"returned");
}

long state;
static void clean_up(void *) { state++, pthread_mutex_unlock(&guard); }
static void *await_cancellation(void *) {
    static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
    pthread_mutex_lock(&guard);
    pthread_cleanup_push(clean_up, NULL);
    for (set_turn(1);;) pthread_cond_wait(&never, &guard);
    pthread_cleanup_pop(0);
}

static void cancelled(void) {
    void *result;
    pthread_t thread = start("waiter", await_cancellation, NULL);
    await_turn(1);
    pthread_mutex_lock(&guard), state++, pthread_mutex_unlock(&guard);
    pthread_cancel(thread);
    EXPECT(!pthread_join(thread, &result) && result == PTHREAD_CANCELED && state == 2);
}

static ucontext_t outer, inner;
static void resume_outer(void) {
    for (;;) state++, swapcontext(&inner, &outer);
}

static void coroutine(void) {
    getcontext(&inner);
    inner.uc_stack = (stack_t){.ss_sp = malloc(16384), .ss_size = 16384};
    makecontext(&inner, resume_outer, 0);
    for (int i = 1; i < 100; i++) swapcontext(&outer, &inner), EXPECT(state == i);
}

static void children(void) {
    pid_t child;
    int status;
    EXPECT(WEXITSTATUS(system("exit 5")) == 5);
    if (!(child = vfork())) _exit(6);
    EXPECT(waitpid(child, &status, 0) == child && WEXITSTATUS(status) == 6);
    EXPECT(posix_spawn(&child, "/nowhere", NULL, NULL, (char *[]){"", NULL}, NULL));
}

static NOINLINE int __attribute__((aligned(16))) answer(void) {
    __asm__ volatile(".skip 8, 0x90");
    return 1;
}

static void patched(void) {
    int (*volatile call)(void) = answer;
    EXPECT(call() == 1 && !mprotect((void *)((long)answer & -4096), 4096, PROT_READ | PROT_WRITE | PROT_EXEC));
    memcpy(call, "\xb8\x02\x00\x00\x00\xc3", 6);  // mov $2,%eax; ret
    EXPECT(call() == 2);
}

// The filter kills for the calls that only the checks would make.
static void confined(void) {
    enum { ARCH_PRCTL = 158, MREMAP = 25 };
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ, ARCH_PRCTL, 2, 0), BPF_JUMP(BPF_JMP | BPF_JEQ, MREMAP, 1, 0),
        BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW), BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS),
    };
    EXPECT(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) && !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){5, rules}));
    cancelled();
}

SCENARIOS(S(fault), S(storm), S(cancelled), S(coroutine), S(children), S(patched), S(confined))
