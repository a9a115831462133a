#include <pthread.h>

static pthread_mutex_t ledger_lock = PTHREAD_MUTEX_INITIALIZER;

static void *audit(void *unused) {
    pthread_mutex_lock(&ledger_lock);
    return unused;
}

// Locks itself out, with a second thread queued behind it.
void post_twice(void) {
    pthread_t auditor;
    pthread_mutex_lock(&ledger_lock);
    pthread_create(&auditor, NULL, audit, NULL);
    pthread_mutex_lock(&ledger_lock);
    pthread_join(auditor, NULL);
}
