/* Every kind of fault, in the shapes that it takes in C. */
#include "common.h"

/* finding: lock-order ring_third */
MUTEX(ring_a); MUTEX(ring_b); MUTEX(ring_c);
void ring_first(void) { NESTED(ring_a, ring_b); }
void ring_second(void) { NESTED(ring_b, ring_c); }
void ring_third(void) { NESTED(ring_c, ring_a); }

/* finding: lock-order wrapped_backward */
MUTEX(wrapped_a); MUTEX(wrapped_b);
APART static void acquire(pthread_mutex_t *m) { if (pthread_mutex_lock(m)) abort(); }
APART static void release(pthread_mutex_t *m) { pthread_mutex_unlock(m); }
void wrapped_forward(void) { acquire(&wrapped_a); acquire(&wrapped_b); release(&wrapped_b); release(&wrapped_a); }
void wrapped_backward(void) { acquire(&wrapped_b); acquire(&wrapped_a); release(&wrapped_a); release(&wrapped_b); }

/* finding: lock-order switch_case */
MUTEX(switch_a); MUTEX(switch_b);
APART static void switch_case(void) { LOCK(switch_b); puts("b"); UNLOCK(switch_b); }
APART static void switch_tail(void) { puts("tail"); switch_case(); }
void switch_dispatch(int command) {
    LOCK(switch_a);
    switch (command) {
    case 3: puts("3"); break;
    case 4: getpid(); sleep(4); break;
    case 5: sync(); break;
    case 6: switch_tail(); break;
    case 7: perror("7"); break;
    case 8: usleep(8); break;
    case 9: alarm(9); break;
    }
    UNLOCK(switch_a);
}
void switch_backward(void) { NESTED(switch_b, switch_a); }

/* finding: lock-order pay */
struct account { long balance; pthread_mutex_t lock; } alice, bob;
APART static void pay(struct account *from, struct account *to) { LOCK(from->lock); LOCK(to->lock); to->balance += from->balance; UNLOCK(to->lock); UNLOCK(from->lock); }
void pay_bob(void) { pay(&alice, &bob); }
void pay_alice(void) { pay(&bob, &alice); }

/* finding: lock-order pool_sweep */
struct connection { int fd; pthread_mutex_t lock; struct pool *pool; struct connection *next; };
typedef struct pool { struct connection *first; long idle; pthread_mutex_t lock; } pool_t;
void *pool_sweep(void *opaque) {
    pool_t *pool = opaque;
    LOCK(pool->lock);
    for (struct connection *c = pool->first; c; c = c->next) { LOCK(c->lock); close(c->fd); UNLOCK(c->lock); }
    UNLOCK(pool->lock);
    return NULL;
}
APART static void pool_count(pool_t *pool) { LOCK(pool->lock); pool->idle++; UNLOCK(pool->lock); }
void pool_return(struct connection *c) { LOCK(c->lock); pool_count(c->pool); UNLOCK(c->lock); }

/* finding: lock-order table_write */
static pthread_rwlock_t table = PTHREAD_RWLOCK_INITIALIZER; MUTEX(table_log);
void table_read(void) { pthread_rwlock_rdlock(&table); LOCK(table_log); UNLOCK(table_log); pthread_rwlock_unlock(&table); }
void table_write(void) { LOCK(table_log); pthread_rwlock_wrlock(&table); pthread_rwlock_unlock(&table); UNLOCK(table_log); }

/* finding: double-lock twice_flush */
MUTEX(twice); int twice_count;
APART static void twice_flush(void) { LOCK(twice); twice_count = 0; UNLOCK(twice); }
void twice_add(void) { LOCK(twice); if (++twice_count == 16) twice_flush(); UNLOCK(twice); }

/* finding: double-lock flag_touch */
MUTEX(flag);
APART void flag_touch(int locked) { if (!locked) LOCK(flag); puts("touch"); if (!locked) UNLOCK(flag); }
void flag_wrong(void) { LOCK(flag); flag_touch(0); UNLOCK(flag); }

/* finding: double-lock deep_log */
MUTEX(deep);
APART void deep_log(void) { LOCK(deep); puts("failed"); UNLOCK(deep); }
APART void deep_rotate(void) { if (puts("rotate") < 0) deep_log(); }
APART void deep_check(int size) { if (size > 100) deep_rotate(); }
void deep_write(int size) { LOCK(deep); deep_check(size); UNLOCK(deep); }

/* finding: double-lock queue_size */
struct queue { int size; pthread_mutex_t lock; };
void queue_init(struct queue *q) { pthread_mutex_init(&q->lock, NULL); }
APART int queue_size(struct queue *q) { LOCK(q->lock); int n = q->size; UNLOCK(q->lock); return n; }
void queue_push(struct queue *q) { LOCK(q->lock); q->size = queue_size(q) + 1; UNLOCK(q->lock); }

/* finding: leaked-lock leak_store */
MUTEX(leak); char *leak_name;
int leak_store(const char *name) { LOCK(leak); if (!(leak_name = strdup(name))) return -1; puts(name); UNLOCK(leak); return 0; }
void leak_caller(const char *name) { leak_store(name); if (leak_store(name + 1)) perror(name); }

/* finding: leaked-lock leak_search */
struct shelf { pthread_mutex_t lock; int count; char *names[8]; };
int leak_search(struct shelf *s, const char *name) {
    acquire(&s->lock);
    for (int i = 0; i < s->count; i++) if (!strcmp(s->names[i], name)) return i;
    release(&s->lock);
    return -1;
}

/* finding: join-under-lock join_stop */
MUTEX(join); static pthread_t join_thread;
static void *join_worker(void *unused) { LOCK(join); puts("work"); UNLOCK(join); return unused; }
void join_start(void) { pthread_create(&join_thread, NULL, join_worker, NULL); }
void join_stop(void) { LOCK(join); pthread_join(join_thread, NULL); UNLOCK(join); }

/* finding: join-under-lock launched_worker */
MUTEX(launched);
static void *launched_worker(void *unused) { LOCK(launched); puts("launched"); UNLOCK(launched); return unused; }
void launched_run(void *argument) { pthread_t id = launch(launched_worker, argument); LOCK(launched); pthread_join(id, NULL); UNLOCK(launched); }

/* finding: join-under-lock kept_stop */
MUTEX(kept); static pthread_t kept_thread;
static void *kept_worker(void *unused) { LOCK(kept); puts("kept"); UNLOCK(kept); return unused; }
void kept_start(void) { kept_thread = launch(kept_worker, NULL); }
void kept_stop(void) { LOCK(kept); pthread_join(kept_thread, NULL); UNLOCK(kept); }

/* finding: wait-under-lock nested_take */
MUTEX(nested_outer); MUTEX(nested_inner); static pthread_cond_t nested_filled = PTHREAD_COND_INITIALIZER; int nested_items;
void nested_take(void) {
    LOCK(nested_outer); LOCK(nested_inner);
    while (!nested_items) pthread_cond_wait(&nested_filled, &nested_inner);
    UNLOCK(nested_inner); UNLOCK(nested_outer);
}
void nested_put(void) { LOCK(nested_outer); LOCK(nested_inner); nested_items++; pthread_cond_signal(&nested_filled); UNLOCK(nested_inner); UNLOCK(nested_outer); }

/* finding: wait-under-lock reply_await */
MUTEX(reply); static sem_t reply_ready;
void reply_init(void) { sem_init(&reply_ready, 0, 0); }
void reply_await(void) { LOCK(reply); sem_wait(&reply_ready); UNLOCK(reply); }
void reply_send(void) { LOCK(reply); puts("reply"); UNLOCK(reply); sem_post(&reply_ready); }

/* finding: never-signalled drain_await */
MUTEX(drain); static pthread_cond_t drained = PTHREAD_COND_INITIALIZER; int drain_left;
void drain_await(void) { LOCK(drain); while (drain_left) pthread_cond_wait(&drained, &drain); UNLOCK(drain); }
void drain_finish(void) { LOCK(drain); drain_left--; UNLOCK(drain); }

MUTEX(table_a); MUTEX(table_b);
APART static void table_flush(void) { LOCK(table_b); puts("flush"); UNLOCK(table_b); }
static const struct operations { void (*flush)(void); } operations = {table_flush};
APART const struct operations *driver(void) { return &operations; }
void table_forward(void) { LOCK(table_a); driver()->flush(); UNLOCK(table_a); } /* finding: lock-order table_flush */
void table_backward(void) { NESTED(table_b, table_a); }

int main(void) { return 0; }
