// Takes a lock at the end of stacks that are hard to unwind, and in a plugin that is then unloaded.
// Built with -DPLUGIN it is that plugin.
#include "fixture.h"
#include <dlfcn.h>
#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>

static pthread_mutex_t mutex;

static NOINLINE void leaf(void) {
    if (pthread_mutex_lock(&mutex) || pthread_mutex_unlock(&mutex)) abort();
}

#define CALLS(next) { next; __asm__ volatile("" ::: "memory"); }

#ifdef PLUGIN
void PLUGIN(void) CALLS(leaf())
#else
static NOINLINE void with_array(int size) {
    volatile char bytes[size];
    CALLS((bytes[0] = 0, leaf()))
}

static NOINLINE void through_array(void) CALLS(for (volatile int size = 1; size < 9000; size *= 3) with_array(size))

// The two have frames of one size, so that leaf has the same stack pointer under each.
static NOINLINE void left(void) CALLS(leaf())
static NOINLINE void right(void) { leaf(); __asm__ volatile("nop"); }

static NOINLINE void recurse(int depth) CALLS(if (depth) recurse(depth - 1); else leaf())

static void handler(int signal) CALLS(((void)signal, leaf()))

static void coroutine(void) CALLS(leaf())

// Its table says that its caller lies beyond the end of its stack.
static NOINLINE void lying(void) {
    __asm__ volatile(".cfi_adjust_cfa_offset 0x11000");
    CALLS(leaf())
    __asm__ volatile(".cfi_adjust_cfa_offset -0x11000");
}

static void on_small_stack(void (*run)(void)) {
    enum { SIZE = 0x10000 };
    ucontext_t home, away;
    char *stack = mmap(NULL, 4 * SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mprotect(stack, SIZE, PROT_READ | PROT_WRITE) || getcontext(&away)) abort();
    away.uc_stack = (stack_t){.ss_sp = stack, .ss_size = SIZE};
    away.uc_link = &home;
    makecontext(&away, run, 0);
    swapcontext(&home, &away);
}

static NOINLINE void call_plugin(const char *path, const char *name) {
    void *plugin = dlopen(path, RTLD_NOW);
    ((void (*)(void))dlsym(plugin, name))();
    dlclose(plugin);
}

int main(int argc, char **argv) {
    through_array();
    left();
    right();
    recurse(10000);
    signal(SIGUSR1, handler);
    raise(SIGUSR1);
    on_small_stack(coroutine);
    on_small_stack(lying);
    for (int i = 1; i + 1 < argc; i += 2) call_plugin(argv[i], argv[i + 1]);
    return 0;
}
#endif
