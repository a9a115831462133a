// Holds a lock until a line comes, and releases it only after an event that may find nobody reading the log.
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>

static void report(const char *state) {
    puts(state);
    fflush(stdout);
    getchar();
}

int main(void) {
    static pthread_rwlock_t outer = PTHREAD_RWLOCK_INITIALIZER, inner = PTHREAD_RWLOCK_INITIALIZER;
    sem_t semaphore;
    pthread_rwlock_rdlock(&outer);
    pthread_rwlock_rdlock(&inner);
    report("held");
    sem_init(&semaphore, 0, 0);
    pthread_rwlock_unlock(&outer);
    pthread_rwlock_unlock(&inner);
    report("released");
}
