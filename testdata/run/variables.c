// A library, and with it a program, whose own variables have the names of libc's functions.
#include <stdlib.h>

extern int shutdown, sleep;
extern long connect[2];
void stop(void);

#ifdef LIBRARY
int shutdown, sleep = 5;
long connect[2] = {3, 4};
long *volatile retries = &connect[1];

void stop(void) { shutdown += sleep++ + (*retries)++; }
#else
int main(void) {
    if (shutdown || sleep != 5 || connect[0] != 3) abort();
    stop();
    return shutdown != 9 || sleep != 6 || connect[1] != 5;
}
#endif
