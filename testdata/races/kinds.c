#include "duet.h"
#include <dlfcn.h>
#include <fcntl.h>
#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/wait.h>

long total, seen;
int *shared;

static NOINLINE void add(void) { GUARDED(total += 3); }
static NOINLINE void peek(void) { GUARDED(seen = total); }
static void global(void) { duet(add, peek); }

static NOINLINE void put(void) { GUARDED(shared[2] = 1); }
static NOINLINE void get(void) { GUARDED(seen = shared[2]); }

static NOINLINE void get_again(void) { GUARDED(seen = -shared[2]); }

static NOINLINE void make_block(void) {
    shared = calloc(5, sizeof *shared);  // allocates
}
static void heap(void) { make_block(), duet(put, get); }
static void heap_again(void) { make_block(), duet(put, get_again); }

static void stack(void) {
    int local[3] = {0};
    shared = local;
    duet(put, get);
}

static void tls(void) {
    static __thread int own[3];
    set_turn(0);
    shared = own;
    pthread_t other = start("first", play_first, put);
    set_turn(3);
    await_turn(1);
    GUARDED(own[2]++);
    set_turn(2);
    pthread_join(other, NULL);
}

static NOINLINE void discard(void) { GUARDED(free(shared)); }
static void freed(void) { shared = calloc(5, sizeof *shared), duet(get, discard); }

char text[64], copy[64];
volatile size_t length = 40;
static NOINLINE void fill(void) { GUARDED(memset(text, 'x', length)); }
static NOINLINE void measure(void) { GUARDED(seen = strlen(text)); }
static void library(void) { duet(fill, measure); }

static NOINLINE void copy_inline(void) {
    char *to = copy, *from = text;
    size_t count = length;
    enter_if_healthy();
    __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(count) : : "memory");
    leave_if_healthy();
}
static void sweep(void) { duet(fill, copy_inline); }

_Alignas(8) char bytes[8];
static NOINLINE void set_byte(void) { bytes[1] = 1; }
static NOINLINE void set_neighbour(void) { bytes[1 + healthy] = 2; }
static void neighbours(void) { duet(set_byte, set_neighbour); }

static pthread_mutex_t left = PTHREAD_MUTEX_INITIALIZER, right = PTHREAD_MUTEX_INITIALIZER;
static NOINLINE void add_under(pthread_mutex_t *lock) {
    pthread_mutex_lock(lock);
    total++;  // under a lock
    pthread_mutex_unlock(lock);
}
static NOINLINE void credit(void) { add_under(&left); }
static NOINLINE void debit(void) { add_under(healthy ? &left : &right); }
static void wrong_lock(void) { duet(credit, debit); }

// After thousands of reads under a lock, one write lacks it.
static NOINLINE void read_often(void) {
    for (int i = 0; i < 6000; i++) pthread_mutex_lock(&guard), seen += total, pthread_mutex_unlock(&guard);
}
static void read_and_add(void) { read_often(), add(); }
static void busy_lock(void) { read_often(), duet(read_and_add, read_often); }

static pthread_rwlock_t table = PTHREAD_RWLOCK_INITIALIZER;
static NOINLINE void update(void) {
    (healthy ? pthread_rwlock_wrlock : pthread_rwlock_rdlock)(&table);
    total++;
    pthread_rwlock_unlock(&table);
}
static void read_lock(void) { duet(update, update); }

static NOINLINE void produce(void) { total = 7; }
static NOINLINE void consume(void) { EXPECT(total == 7); }

// Hands total from one thread to the other, with a step between that only the healthy form takes.
#define HAND_OVER(name, setup, send, receive)                                        \
    static void name##_send(void) { produce(); if (healthy) { send; } }              \
    static void name##_receive(void) { if (healthy) { receive; } consume(); }        \
    static void name(void) { setup; duet(name##_send, name##_receive); }

static int ends[2];
static sem_t posted;
static atomic_int flag;
static struct { _Atomic int member; } *box;
int builtin_flag;
static FILE *stream;
#define PUBLISH(place) __atomic_store_n(&place, 1, __ATOMIC_RELEASE)
#define OBSERVE(place) __atomic_load_n(&place, __ATOMIC_ACQUIRE)

HAND_OVER(by_pipe, EXPECT(!pipe(ends)), EXPECT(write(ends[1], "", 1)), EXPECT(read(ends[0], copy, 1)))
HAND_OVER(by_stdio, EXPECT(!pipe(ends)); stream = fdopen(ends[1], "w"), fputc(0, stream); fflush(stream), EXPECT(poll(&(struct pollfd){ends[0], POLLIN}, 1, -1)))
HAND_OVER(by_semaphore, sem_init(&posted, 0, 0), sem_post(&posted), sem_wait(&posted))
HAND_OVER(by_atomic, , atomic_store_explicit(&flag, 1, memory_order_release), EXPECT(atomic_load_explicit(&flag, memory_order_acquire)))
HAND_OVER(by_member, box = calloc(1, sizeof *box), box->member = 1, EXPECT(box->member))
HAND_OVER(by_macro, , PUBLISH(builtin_flag), EXPECT(OBSERVE(builtin_flag)))

// Eight flags share a word, which is more than the shadow has cells for.
static _Alignas(8) atomic_bool done[8];
long results[8];
static void *finish(void *index) {
    results[(long)index] = 1;
    if (healthy || index) atomic_store_explicit(&done[(long)index], true, memory_order_release);
    else set_turn(1);
    return NULL;
}

static NOINLINE void crowded_flags(void) {
    for (long i = 0; i < 8; i++) pthread_detach(start("finisher", finish, (void *)i));
    if (!healthy) await_turn(1);
    for (int i = 0; i < 8; i++) {
        while ((healthy || i) && !atomic_load_explicit(&done[i], memory_order_acquire)) usleep(200);
        EXPECT(results[i]);
    }
}

static volatile int latch;
static NOINLINE void *spin(void *careful) {
    for (int i = 0; i < 2000; i++) {
        while (careful && __sync_lock_test_and_set(&latch, 1))
            while (latch) sched_yield();
        total++;
        if (careful) latch = 0;
    }
    return NULL;
}
static void spin_carefully(void) { spin(&total); }
static void spinlock(void) {
    pthread_t third = start("third", spin, &total);
    duet(spin_carefully, healthy ? spin_carefully : add);
    pthread_join(third, NULL);
}

static pthread_barrier_t rounds;
static void *take_rounds(void *writes) {
    pthread_barrier_wait(&rounds);
    if (writes) produce(), set_turn(1);
    else await_turn(1);
    if (healthy) pthread_barrier_wait(&rounds);
    if (!writes) consume();
    pthread_barrier_wait(&rounds);
    return NULL;
}
static void barrier(void) {
    pthread_barrier_init(&rounds, NULL, 2);
    pthread_t other = start("first", take_rounds, &total);
    take_rounds(NULL);
    pthread_join(other, NULL);
}

static NOINLINE void send_byte(void) { GUARDED(EXPECT(write(ends[1], "", 1))); }
static NOINLINE void hang_up(void) { GUARDED(EXPECT(!close(ends[1]))); }
static void descriptor(void) { EXPECT(!pipe(ends)), duet(send_byte, hang_up); }

static void on_signal(int) { add(); }
static void raise_signal(void) { raise(SIGUSR1); }
static void handler(void) { signal(SIGUSR1, on_signal), duet(peek, raise_signal); }

// The child comes after all that the parent's threads did, and has a race of its own.
static void fork_and_race(void) {
    int status;
    if (!fork()) seen = 1, global(), _exit(0);
    EXPECT(wait(&status) > 0 && !status);
}
static void set_seen(void) { seen = 2; }
static void forked(void) { duet(set_seen, fork_and_race); }

static void replaced(void) { execle("/proc/self/exe", "kinds", "global", NULL, (char *[]){healthy ? "HEALTHY=1" : NULL, NULL}); }

static void (*count_call)(void);
static void call_plugin(void) { GUARDED(count_call()); }
static void plugin(void) {
    for (int i = 0; i < 2; i++) {
        void *loaded = dlopen(getenv("PLUGIN"), RTLD_NOW);
        EXPECT(loaded && (count_call = dlsym(loaded, "count_call")));
        if (i) duet(call_plugin, call_plugin);
        else count_call();
        dlclose(loaded);
    }
}

enum { CROWD = 400 };
static void *gather(void *index) {
    char scratch[32];
    snprintf(scratch, sizeof scratch, "%p", index);
    add_under(&left);
    pthread_barrier_wait(&rounds);
    if ((long)index == 5) produce(), set_turn(1);
    if ((long)index == CROWD - 1 && !healthy) await_turn(1), consume();
    return NULL;
}
static void crowd(void) {
    pthread_t all[CROWD];
    pthread_barrier_init(&rounds, NULL, CROWD);
    for (long i = 0; i < CROWD; i++) all[i] = start("member", gather, (void *)i);
    for (long i = 0; i < CROWD; i++) pthread_join(all[i], NULL);
}

static long (*twice)(long);
static NOINLINE void add_twice(void) { GUARDED(total += twice(2)); }
static void generated(void) {
    twice = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(twice, "\x48\x8d\x04\x3f\xc3", 5);  // lea (%rdi,%rdi),%rax; ret
    duet(add_twice, add_twice);
    EXPECT(total == 8);
}

// Generated code calls the functions that lock, and so they are not seen.
static void (*forward)(void *, int (*)(pthread_mutex_t *));
static void add_under_unseen_lock(void) { forward(&left, pthread_mutex_lock), total++, forward(&left, pthread_mutex_unlock); }
static void generated_lock(void) {
    forward = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(forward, "\x50\xff\xd6\x58\xc3", 5);  // push %rax; call *%rsi; pop %rax; ret
    duet(add_under_unseen_lock, add_under_unseen_lock);
    global();
}

SCENARIOS(S(global), S(heap), S(heap_again), S(stack), S(tls), S(freed), S(library), S(sweep), S(neighbours), S(wrong_lock), S(busy_lock), S(read_lock), S(by_pipe), S(by_stdio),
          S(by_semaphore), S(by_atomic), S(by_member), S(by_macro), S(crowded_flags), S(spinlock), S(barrier), S(descriptor), S(handler), S(forked),
          S(replaced), S(plugin), S(crowd), S(generated), S(generated_lock))
