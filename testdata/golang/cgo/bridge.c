#include <pthread.h>

#include "_cgo_export.h"

pthread_mutex_t engine = PTHREAD_MUTEX_INITIALIZER;

int use_engine(void) { return pthread_mutex_lock(&engine) + 1; }

int notify_under_lock(void) {
    pthread_mutex_lock(&engine);
    onEvent();
    return pthread_mutex_unlock(&engine) + 1;
}
