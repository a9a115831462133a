// Three tellers each lock their own account and then the next one, so they deadlock.
#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <sys/prctl.h>

enum { TELLERS = 3 };

struct account {
    long balance;
    pthread_mutex_t lock;
};

static struct {
    struct account accounts[TELLERS];
} bank;

static pthread_barrier_t all_hold_one;

static void transfer(struct account *from, struct account *to) {
    pthread_mutex_lock(&from->lock);
    pthread_barrier_wait(&all_hold_one);
    pthread_mutex_lock(&to->lock);
    from->balance -= 10;
    to->balance += 10;
    pthread_mutex_unlock(&to->lock);
    pthread_mutex_unlock(&from->lock);
}

static void *teller(void *arg) {
    static const char *const names[TELLERS] = {"alice", "bob", "carol"};
    long i = (long)arg;
    prctl(PR_SET_NAME, names[i]);
    transfer(&bank.accounts[i], &bank.accounts[(i + 1) % TELLERS]);
    return NULL;
}

int main(void) {
    pthread_t tellers[TELLERS];
    pthread_barrier_init(&all_hold_one, NULL, TELLERS + 1);
    for (long i = 0; i < TELLERS; i++) pthread_mutex_init(&bank.accounts[i].lock, NULL);
    for (long i = 0; i < TELLERS; i++) pthread_create(&tellers[i], NULL, teller, (void *)i);
    pthread_barrier_wait(&all_hold_one);
    return pthread_join(tellers[0], NULL);
}
