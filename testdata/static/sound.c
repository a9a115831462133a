/* The nearest healthy look-alike of every fault. */
#include "common.h"

MUTEX(gate); MUTEX(gated_a); MUTEX(gated_b);
APART static void gated_forward(void) { NESTED(gated_a, gated_b); }
APART static void gated_backward(void) { NESTED(gated_b, gated_a); }
void gated_one(void) { LOCK(gate); gated_forward(); UNLOCK(gate); }
void gated_other(void) { LOCK(gate); gated_backward(); UNLOCK(gate); }

MUTEX(tried_a); MUTEX(tried_b);
void tried_forward(void) { NESTED(tried_a, tried_b); }
void tried_backward(void) {
    for (;;) { LOCK(tried_b); if (pthread_mutex_trylock(&tried_a) == 0) break; UNLOCK(tried_b); usleep(1); }
    UNLOCK(tried_a); UNLOCK(tried_b);
}
int tried_once(void) { if (pthread_mutex_trylock(&tried_a)) return -1; puts("once"); UNLOCK(tried_a); return 0; }

static pthread_mutex_t again = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP, made; MUTEX(between);
APART static void again_inner(void) { LOCK(again); LOCK(made); puts("inner"); UNLOCK(made); UNLOCK(again); }
APART static void again_between(void) { LOCK(between); again_inner(); UNLOCK(between); }
void again_outer(void) { LOCK(again); LOCK(made); again_inner(); again_between(); UNLOCK(made); UNLOCK(again); }
APART void make_recursive(pthread_mutex_t *m) {
    pthread_mutexattr_t sort;
    pthread_mutexattr_init(&sort); pthread_mutexattr_settype(&sort, PTHREAD_MUTEX_RECURSIVE); pthread_mutex_init(m, &sort);
}
void again_init(void) { make_recursive(&made); }

static pthread_rwlock_t read_a = PTHREAD_RWLOCK_INITIALIZER, read_b = PTHREAD_RWLOCK_INITIALIZER;
APART static void read_both(pthread_rwlock_t *x, pthread_rwlock_t *y) { pthread_rwlock_rdlock(x); pthread_rwlock_rdlock(y); pthread_rwlock_unlock(y); pthread_rwlock_unlock(x); }
void read_all(void) { read_both(&read_a, &read_b); read_both(&read_b, &read_a); read_both(&read_a, &read_a); }

struct node { int id; pthread_mutex_t lock; struct node *next; } left, right, nodes[8];
void node_init(struct node *n) { pthread_mutex_init(&n->lock, NULL); }
APART void by_id(struct node *x, struct node *y) { if (x->id < y->id) NESTED(x->lock, y->lock); else NESTED(y->lock, x->lock); }
APART void by_address(struct node *x, struct node *y) { if (x < y) NESTED(x->lock, y->lock); else NESTED(y->lock, x->lock); }
void sorted_one(void) { by_id(&left, &right); by_address(&nodes[0], &nodes[1]); }
void sorted_other(void) { by_id(&right, &left); by_address(&nodes[1], &nodes[0]); }
void hand_over_hand(struct node *n) {
    LOCK(n->lock);
    while (n->next) { struct node *next = n->next; LOCK(next->lock); UNLOCK(n->lock); n = next; }
    UNLOCK(n->lock);
}
void lock_all(int count) {
    for (int i = 0; i < count; i++) LOCK(nodes[i].lock);
    puts("all");
    for (int i = count; i-- > 0;) UNLOCK(nodes[i].lock);
}

MUTEX(maybe); _Bool threaded; int workers, options;
void if_flag(void) { if (threaded) LOCK(maybe); puts("flag"); if (threaded) UNLOCK(maybe); }
void if_count(void) { if (workers > 1) LOCK(maybe); puts("count"); if (workers > 1) UNLOCK(maybe); }
void if_bit(void) { if (options & 4) LOCK(maybe); puts("bit"); if (options & 4) UNLOCK(maybe); }
void if_either(int sort) { if (sort == 1 || sort == 4) LOCK(maybe); puts("either"); if (sort == 1 || sort == 4) UNLOCK(maybe); }
void if_call(void) { if (getenv("A")) LOCK(maybe); puts("call"); if (getenv("A")) UNLOCK(maybe); }
void if_noted(void) { int noted = 0; if (rand()) { LOCK(maybe); noted = 1; } puts("noted"); if (noted) UNLOCK(maybe); }
APART void if_argument(int locked) { if (!locked) LOCK(maybe); puts("argument"); if (!locked) UNLOCK(maybe); }
APART void pass_on(int locked) { puts("on"); if_argument(locked); }
void with_lock(void) { LOCK(maybe); pass_on(1); UNLOCK(maybe); }

MUTEX(counted); static __thread int depth;
APART static void enter(void) { if (depth++ == 0) LOCK(counted); }
APART static void leave(void) { if (--depth == 0) UNLOCK(counted); }
APART void counted_inner(void) { enter(); puts("counted"); leave(); }
void counted_outer(void) { enter(); counted_inner(); leave(); }

MUTEX(owned); static pthread_t owner; static int times;
APART void own(void) { if (!times || !pthread_equal(owner, pthread_self())) { LOCK(owned); owner = pthread_self(); } times++; }
APART void disown(void) { if (--times == 0) UNLOCK(owned); }
APART void owned_inner(void) { own(); puts("owned"); disown(); }
void owned_outer(void) { own(); owned_inner(); disown(); }

MUTEX(chosen);
APART void choose(int request) {
    switch (request) {
    case 1: puts("1"); break;
    case 2: sync(); break;
    case 3: LOCK(chosen); puts("3"); UNLOCK(chosen); break;
    case 4: sleep(4); break;
    case 5: alarm(5); break;
    case 6: perror("6"); break;
    }
}
void choose_other(void) { LOCK(chosen); choose(4); UNLOCK(chosen); }

MUTEX(mode_a); MUTEX(mode_b); int mode;
void by_mode(void) { if (mode) NESTED(mode_a, mode_b); else NESTED(mode_b, mode_a); }

MUTEX(fatal);
APART static void die(const char *why) { perror(why); exit(1); }
void aborts(const char *text) { LOCK(fatal); if (puts(text) < 0) die(text); if (!*text) abort(); UNLOCK(fatal); }

MUTEX(found); char *found_item;
APART char *find_locked(void) { LOCK(found); if (found_item) return found_item; UNLOCK(found); return NULL; }
void find_and_use(void) { char *item = find_locked(); if (item) { puts(item); UNLOCK(found); } }

MUTEX(dropped_a); MUTEX(dropped_b);
APART static void dropped_reorder(void) { UNLOCK(dropped_b); LOCK(dropped_a); LOCK(dropped_b); UNLOCK(dropped_a); }
void dropped_outer(void) { LOCK(dropped_b); dropped_reorder(); UNLOCK(dropped_b); }

MUTEX(joined); MUTEX(unrelated); static pthread_t joined_thread, other_thread;
static void *joined_worker(void *unused) { LOCK(joined); puts("joined"); UNLOCK(joined); return unused; }
static void *other_worker(void *unused) { LOCK(unrelated); puts("other"); UNLOCK(unrelated); return unused; }
void joined_start(void) { pthread_create(&joined_thread, NULL, joined_worker, NULL); pthread_create(&other_thread, NULL, other_worker, NULL); }
void joined_stop(void) { LOCK(unrelated); pthread_join(joined_thread, NULL); UNLOCK(unrelated); pthread_join(other_thread, NULL); }
void launched_stop(void) {
    pthread_t one = launch(joined_worker, NULL), other = launch(other_worker, NULL);
    LOCK(unrelated); pthread_join(one, NULL); UNLOCK(unrelated);
    pthread_join(other, NULL);
}

MUTEX(takers); MUTEX(items); static pthread_cond_t filled = PTHREAD_COND_INITIALIZER, ticked = PTHREAD_COND_INITIALIZER; int item_count;
void take(void) { LOCK(takers); LOCK(items); while (!item_count) pthread_cond_wait(&filled, &items); UNLOCK(items); UNLOCK(takers); }
APART static void wake(pthread_cond_t *c) { pthread_cond_broadcast(c); }
void put(void) { LOCK(items); item_count++; wake(&filled); UNLOCK(items); }
void doze(struct timespec *until) { LOCK(items); pthread_cond_timedwait(&ticked, &items, until); UNLOCK(items); }

static sem_t slots;
void slots_init(void) { sem_init(&slots, 0, 4); }
void slots_use(void) { LOCK(takers); sem_wait(&slots); puts("slot"); sem_post(&slots); UNLOCK(takers); }

MUTEX(reaped); static pthread_cond_t ended = PTHREAD_COND_INITIALIZER; static pthread_t reaped_thread; int has_ended;
static void *reaped_worker(void *unused) { LOCK(reaped); has_ended = 1; pthread_cond_signal(&ended); UNLOCK(reaped); return unused; }
void reaped_start(void) { pthread_create(&reaped_thread, NULL, reaped_worker, NULL); }
void reaped_stop(void) { LOCK(reaped); while (!has_ended) pthread_cond_wait(&ended, &reaped); pthread_join(reaped_thread, NULL); UNLOCK(reaped); }
int signal_or_fail(void) { LOCK(reaped); if (pthread_cond_signal(&ended)) return -1; UNLOCK(reaped); return 0; }
int wait_or_fail(void) { LOCK(reaped); while (!has_ended) if (pthread_cond_wait(&ended, &reaped)) return -1; UNLOCK(reaped); return 0; }

MUTEX(forked);
int spawn(void) { LOCK(forked); if (fork() == 0) return 1; puts("parent"); UNLOCK(forked); return 0; }

MUTEX(cleaned); void (*clean_up)(void *);
void with_handler(int early) { LOCK(cleaned); if (early) { clean_up(&cleaned); return; } puts("late"); UNLOCK(cleaned); }

MUTEX(sockets); struct link { void *socket; } *last_link;
APART void close_link(struct link *l) { if (l->socket) { LOCK(sockets); puts("socket"); UNLOCK(sockets); } puts("link"); }
void close_last(void) { LOCK(sockets); struct link *l = last_link; l->socket = NULL; close_link(l); UNLOCK(sockets); }

struct request { int id; pthread_mutex_t lock; }; struct batch { pthread_mutex_t lock; struct request *flush; };
APART void batch_done(struct batch *b) { LOCK(b->lock); LOCK(b->flush->lock); puts("flush"); UNLOCK(b->flush->lock); UNLOCK(b->lock); }
void request_done(struct request *r, struct batch *b) { LOCK(r->lock); batch_done(b); UNLOCK(r->lock); }
void batch_flush(struct batch *b, struct request *flush) { NESTED(b->lock, flush->lock); }

int main(void) { return 0; }
