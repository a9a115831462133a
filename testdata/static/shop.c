/* Takes its own lock and that of store.c in both orders. */
#include "common.h"

void store_begin(void), store_commit(void), store_put(const char *key);

/* finding: lock-order store_put */
MUTEX(cart);
void add(void) { LOCK(cart); store_put("item"); UNLOCK(cart); }
void pay(void) { store_begin(); LOCK(cart); puts("paid"); UNLOCK(cart); store_commit(); }

int main(void) { return 0; }
