#include <pthread.h>

static pthread_mutex_t codec = PTHREAD_MUTEX_INITIALIZER;

int Java_Native_lock(void) { return pthread_mutex_lock(&codec) != 0; }
