// A thread reads twice, and another writes later. The argument is the rwlock's kind, or "static".
#include "fixture.h"
#include <stdatomic.h>

static pthread_rwlock_t catalog = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
static atomic_int done;

static void *update(void *unused) {
    while (!done) usleep(100);
    pthread_rwlock_wrlock(&catalog);
    pthread_rwlock_unlock(&catalog);
    return unused;
}

int main(int argc, char **argv) {
    pthread_rwlockattr_t attributes;
    pthread_rwlockattr_init(&attributes);
    pthread_rwlockattr_setkind_np(&attributes, atoi(argv[1]));
    if (strcmp(argv[1], "static")) pthread_rwlock_init(&catalog, &attributes);
    pthread_t writer = start("writer", update, NULL);
    pthread_rwlock_rdlock(&catalog);
    pthread_rwlock_rdlock(&catalog);
    pthread_rwlock_unlock(&catalog);
    pthread_rwlock_unlock(&catalog);
    done = 1;
    return pthread_join(writer, NULL);
}
