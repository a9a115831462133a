/* A library that keeps its lock between two calls. */
#include "common.h"

MUTEX(store_lock);
void store_begin(void) { LOCK(store_lock); }
void store_commit(void) { UNLOCK(store_lock); }
void store_put(const char *key) { LOCK(store_lock); puts(key); UNLOCK(store_lock); }
