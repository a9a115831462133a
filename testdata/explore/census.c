// Each run adds a line to the file that CENSUS names, with the first line of its input. As a library, it does so when it is loaded.
#include "fixture.h"

__attribute__((constructor)) static void count(void) {
    char line[64] = "nothing\n";
    FILE *census = fopen(getenv("CENSUS"), "a");
    (void)!fgets(line, sizeof line, stdin);
    fputs(line, census);
    fclose(census);
}
