// As a library this has a function that rests; as a program it loads that library and calls it.
#include "fixture.h"
#include <dlfcn.h>

#ifdef LIBRARY
static NOINLINE void on_private(void) {
    ready();
    pause();
    __asm__ volatile("");
}

void on_exported(void) {
    on_private();
    __asm__ volatile("");
}
#else
int main(int argc, char **argv) {
    void *library = dlopen(argv[argc - 1], RTLD_NOW);
    if (!library) abort();
    ((void (*)(void))dlsym(library, "on_exported"))();
    return 0;
}
#endif
