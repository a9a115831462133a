// Kills its parent, then logs far more than the log holds, and prints how often it had to sleep.
#include "fixture.h"
#include <semaphore.h>
#include <signal.h>
#include <sys/resource.h>

int main(void) {
    sem_t tokens;
    sem_init(&tokens, 0, 0);
    pid_t parent = getppid();
    kill(parent, SIGKILL);
    while (getppid() == parent) usleep(1000);

    struct rusage before, after;
    getrusage(RUSAGE_SELF, &before);
    for (int i = 0; i < 500000; i++) sem_post(&tokens), sem_wait(&tokens);
    getrusage(RUSAGE_SELF, &after);
    printf("slept %s\n", after.ru_nvcsw - before.ru_nvcsw < 100 ? "hardly" : "often");
    fflush(stdout);
    return system("echo a child");
}
