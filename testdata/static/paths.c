/* Paths to a lock that cannot be taken, each beside one that can. */
#include "common.h"

/* finding: double-lock label_wrong */
MUTEX(label);
APART void label_command(int command) {
    switch (command) {
    case 1: puts("1"); break;
    case 2: sync(); break;
    case 3: case 8: LOCK(label); puts("3"); UNLOCK(label); break;
    case 4: sleep(4); break;
    case 5: alarm(5); break;
    case 6: perror("6"); break;
    }
}
void label_right(void) { LOCK(label); label_command(5); UNLOCK(label); }
void label_wrong(void) { LOCK(label); label_command(8); UNLOCK(label); }

/* The lock is taken through an argument, and released by its name. */
/* finding: double-lock space_wrong */
struct space { long size; pthread_mutex_t lock; } space = {0, PTHREAD_MUTEX_INITIALIZER}, other_space = {0, PTHREAD_MUTEX_INITIALIZER};
APART void space_grow(void) { UNLOCK(space.lock); puts("grown"); }
APART void space_right(struct space *s) { LOCK(s->lock); space_grow(); LOCK(s->lock); puts("again"); UNLOCK(s->lock); }
APART void space_wrong(struct space *s) { LOCK(s->lock); puts("grown"); LOCK(s->lock); puts("again"); UNLOCK(s->lock); }
void space_both(void) { space_right(&space); space_wrong(&other_space); }

/* What the function has put in its argument's object lasts through a loop that does not wait for it to change. */
/* finding: double-lock handle_wrong */
MUTEX(handle); struct waiter { struct waiter *next; int waits; } *handles;
APART static void handle_free(struct waiter *w) { LOCK(handle); free(w); UNLOCK(handle); }
void handle_right(struct waiter **found) {
    *found = NULL;
    LOCK(handle);
    for (struct waiter *w = handles; w && close(w->waits);) w = w->next;
    if (*found) handle_free(*found);
    UNLOCK(handle);
}
void handle_wrong(struct waiter **found) {
    *found = NULL;
    LOCK(handle);
    while (!*found) sync();
    handle_free(*found);
    UNLOCK(handle);
}

/* One flag, tested by branches that go opposite ways. */
/* finding: double-lock screen_wrong */
MUTEX(screen); int threaded, verbose;
APART void screen_draw(void) { LOCK(screen); puts("drawn"); UNLOCK(screen); }
#define SCREEN(name, before, after) \
    void name(int count) { \
        if (count > 19) { \
            if (getchar() < 0) return; \
            if (__builtin_expect(threaded, 1)) LOCK(screen); \
        } else if (__builtin_expect(threaded, 0)) LOCK(screen); \
        puts("name"); \
        before; \
        if (threaded) UNLOCK(screen); \
        after; \
    }
SCREEN(screen_right, sync(), screen_draw())
SCREEN(screen_wrong, screen_draw(), sync())

/* An element's address is never null, and an element may be. */
/* finding: double-lock domain_wrong */
MUTEX(domain); struct domain { char *name; long level[5]; } *domains;
APART void domain_complain(void) { LOCK(domain); puts("null"); UNLOCK(domain); }
#if defined __x86_64__ && !defined __clang__ /* clang tests the array instead */
void domain_right(long i) { LOCK(domain); struct domain *d = &domains[i]; if (!d) domain_complain(); else free(d->name); UNLOCK(domain); }
#endif
void domain_wrong(long i) { LOCK(domain); char *name = domains[i].name; if (!name) domain_complain(); else free(name); UNLOCK(domain); }

/* Two paths that both run only until something is initialised, and one such path beside an everyday one. */
#define LAZY(flag, lock, body) if (!flag) { LOCK(lock); if (!flag) { body; flag = 1; } UNLOCK(lock); }
MUTEX(lazy_init); MUTEX(lazy_pool); int has_config, has_pool;
APART void lazy_config(void) { LAZY(has_config, lazy_init, (LOCK(lazy_pool), puts("config"), UNLOCK(lazy_pool))) }
APART void lazy_alloc(void) { LOCK(lazy_pool); LAZY(has_pool, lazy_init, puts("pool")) UNLOCK(lazy_pool); }
/* finding: lock-order daily_reload */
MUTEX(daily_init); MUTEX(daily_pool); int has_table;
APART void daily_table(void) { LAZY(has_table, daily_init, (LOCK(daily_pool), puts("table"), UNLOCK(daily_pool))) }
APART void daily_reload(void) { if (!verbose) NESTED(daily_pool, daily_init); }

/* A wait with a time limit can fail, unlike the one in sound.c. */
/* finding: leaked-lock await_reply */
MUTEX(reply); static pthread_cond_t replied = PTHREAD_COND_INITIALIZER; int has_reply;
int await_reply(struct timespec *until) { LOCK(reply); while (!has_reply) if (pthread_cond_timedwait(&replied, &reply, until)) return -1; UNLOCK(reply); return 0; }

/* A thread's loop, in which each turn makes one more variable unknown. */
/* finding: lock-order upkeep */
MUTEX(upkeep_a); MUTEX(upkeep_b);
#define FOUR(step, n) step(n + 3) step(n + 2) step(n + 1) step(n)
#define SIXTEEN(step, n) FOUR(step, n + 12) FOUR(step, n + 8) FOUR(step, n + 4) FOUR(step, n)
#define CLEAR(n) history[n] = 0;
#define AGE(n) history[n + 1] = history[n]; if (rand()) sync();
void *upkeep(void *unused) {
    volatile long history[33];
    SIXTEEN(CLEAR, 0) SIXTEEN(CLEAR, 16) CLEAR(32)
    while (usleep(1000) == 0) { NESTED(upkeep_a, upkeep_b); SIXTEEN(AGE, 16) SIXTEEN(AGE, 0) history[0] = rand(); }
    return unused;
}
void upkeep_backward(void) { NESTED(upkeep_b, upkeep_a); }

int main(void) { return 0; }
