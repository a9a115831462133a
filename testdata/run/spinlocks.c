// Threads that take two spinlocks, one thread after the other.
#include "turns.h"

static pthread_spinlock_t queue, stats;
static int (*take_second)(pthread_spinlock_t *) = pthread_spin_lock;
static int renews, meets;

static void init(void) {
    pthread_spin_init(&queue, PTHREAD_PROCESS_PRIVATE);
    pthread_spin_init(&stats, PTHREAD_PROCESS_PRIVATE);
}

static void *produce(void *unused) {
    pthread_spin_lock(&queue);
    if (meets) pass_turn(), await_turn(2);
    pthread_spin_lock(&stats);
    pthread_spin_unlock(&stats);
    pthread_spin_unlock(&queue);
    pass_turn();
    return unused;
}

static void inversion(void) {
    pthread_t producer;
    init();
    pthread_create(&producer, NULL, produce, NULL);
    await_turn(1);
    if (renews) init();
    pthread_spin_lock(&stats);
    pass_turn();
    take_second(&queue);
    pthread_spin_unlock(&queue);
    pthread_spin_unlock(&stats);
    pthread_join(producer, NULL);
}

static void tried(void) { take_second = pthread_spin_trylock, inversion(); }

static void renewed(void) { renews = 1, inversion(); }

static void hung(void) { meets = 1, inversion(); }

static void *churn(void *unused) {
    for (;;) {
        pthread_spin_lock(&queue);
        pthread_spin_lock(&stats);
        for (volatile int i = 0; i < 100000; i++) continue;
        pthread_spin_unlock(&stats);
        pthread_spin_unlock(&queue);
    }
    return unused;
}

static void contended(void) {
    init();
    start("churner", churn, NULL);
    churn(NULL);
}

int main(int argc, char **argv) {
    MODE(inversion);
    MODE(tried);
    MODE(renewed);
    MODE(hung);
    MODE(contended);
    return 2;
}
