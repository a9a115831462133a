// Loads a plug-in whose dependencies nothing else can see.
#include <dlfcn.h>
#include <stddef.h>

extern void GOMP_barrier(void) __attribute__((weak));

int main(int argc, char **argv) { return argc != 2 || GOMP_barrier || !dlopen(argv[1], RTLD_NOW | RTLD_LOCAL) ? 2 : 0; }
