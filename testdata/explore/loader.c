// Runs the main of a library, whose own libraries are thus loaded late and out of sight of the rest.
#include <dlfcn.h>

int main(int argc, char **argv) {
    int (*run)(int, char **) = (int (*)(int, char **))dlsym(dlopen(argv[1], RTLD_NOW), "main");
    return run(argc - 1, argv + 1);
}
