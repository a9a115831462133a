// Programs that do little but lock, to show a recorder at its worst: locking MODE. None can deadlock.
//   nested     two threads each nest two mutexes of their own
//   many       two threads nest pairs from 100,000 mutexes, the lower address first, and sweep over them 80 times
//   churn      two threads each make, nest and destroy a mutex in every round
//   contended  four threads share one mutex
//   queue      one thread puts items into a bounded queue and another takes them, each with a signal
//   recursive  two threads share a recursive mutex, and take it twice in every round
//   semaphore  two threads each use a semaphore of their own as a lock
//   tokens     as queue, with two semaphores that count the items and the room
//   million    two threads each sweep over half of a million mutexes, and nest each with the next
#include "fixture.h"
#include <semaphore.h>

enum { ACCOUNTS = 100000, NEIGHBOURS = 4, SWEEPS = 80, ROUNDS = 3000000 };

typedef struct {
    _Alignas(64) pthread_mutex_t lock;
    long balance;
} account;

static account accounts[ACCOUNTS + NEIGHBOURS];

static void transfer(account *from, pthread_mutex_t *second) {
    pthread_mutex_lock(&from->lock);
    pthread_mutex_lock(second);
    from->balance--;
    pthread_mutex_unlock(second);
    pthread_mutex_unlock(&from->lock);
}

static void *nested(void *own) {
    for (account *from = own; from->balance > -ROUNDS;) transfer(from, &from[1].lock);
    return NULL;
}

static void *many(void *own) {
    for (long first = (account *)own - accounts, round = first; round < first + SWEEPS * ACCOUNTS; round++) {
        account *from = &accounts[round % ACCOUNTS];
        transfer(from, &from[1 + round / ACCOUNTS % NEIGHBOURS].lock);
    }
    return NULL;
}

static void *churn(void *own) {
    for (long round = 0; round < ROUNDS; round++) {
        pthread_mutex_t *receipt = malloc(sizeof *receipt);
        pthread_mutex_init(receipt, NULL);
        transfer(own, receipt);
        pthread_mutex_destroy(receipt);
        free(receipt);
    }
    return NULL;
}

static void *contended(void *unused) {
    for (long round = 0; round < ROUNDS / 2; round++) {
        pthread_mutex_lock(&accounts->lock);
        accounts->balance++;
        pthread_mutex_unlock(&accounts->lock);
    }
    return unused;
}

static void *queue(void *own) {
    enum { ROOM = 1024 };
    static pthread_cond_t changed[2];
    int takes = own != accounts;
    for (long round = 0; round < ROUNDS / 2; round++) {
        pthread_mutex_lock(&accounts->lock);
        while (accounts->balance == (takes ? 0 : ROOM)) pthread_cond_wait(&changed[takes], &accounts->lock);
        accounts->balance += takes ? -1 : 1;
        pthread_cond_signal(&changed[!takes]);
        pthread_mutex_unlock(&accounts->lock);
    }
    return NULL;
}

static void *recursive(void *unused) {
    static account shared = {PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP};
    for (long round = 0; round < ROUNDS / 2; round++) transfer(&shared, &shared.lock);
    return unused;
}

static void *semaphore(void *unused) {
    sem_t own;
    sem_init(&own, 0, 1);
    for (long round = 0; round < ROUNDS; round++) sem_wait(&own), sem_post(&own);
    return unused;
}

static sem_t counts[2];

static void *tokens(void *own) {
    int takes = own != accounts;
    for (long round = 0; round < ROUNDS / 6; round++) {
        sem_wait(&counts[takes]);
        pthread_mutex_lock(&accounts->lock);
        accounts->balance += takes ? -1 : 1;
        pthread_mutex_unlock(&accounts->lock);
        sem_post(&counts[!takes]);
    }
    return NULL;
}

static void *million(void *own) {
    enum { HALF = 500000 };
    pthread_mutex_t *locks = calloc(HALF, sizeof *locks);
    for (long i = 1; i < HALF; i++) {
        pthread_mutex_lock(&locks[i - 1]);
        pthread_mutex_lock(&locks[i]);
        pthread_mutex_unlock(&locks[i]);
        pthread_mutex_unlock(&locks[i - 1]);
    }
    return own;
}

static int run(void *(*work)(void *), int count, int used) {
    pthread_t threads[count];
    for (int i = 0; i < used; i++) pthread_mutex_init(&accounts[i].lock, NULL);
    for (int i = 0; i < count; i++) threads[i] = start("teller", work, &accounts[ACCOUNTS / count * i]);
    for (int i = 0; i < count; i++) pthread_join(threads[i], NULL);
    return 0;
}

int main(int argc, char **argv) {
    const char *mode = argv[argc - 1];
    if (!strcmp(mode, "nested")) return run(nested, 2, 0);
    if (!strcmp(mode, "many")) return run(many, 2, ACCOUNTS + NEIGHBOURS);
    if (!strcmp(mode, "churn")) return run(churn, 2, 0);
    if (!strcmp(mode, "contended")) return run(contended, 4, 0);
    if (!strcmp(mode, "queue")) return run(queue, 2, 0);
    if (!strcmp(mode, "recursive")) return run(recursive, 2, 0);
    if (!strcmp(mode, "semaphore")) return run(semaphore, 2, 0);
    if (!strcmp(mode, "tokens")) return sem_init(&counts[0], 0, 1024) || sem_init(&counts[1], 0, 0) || run(tokens, 2, 0);
    if (!strcmp(mode, "million")) return run(million, 2, 0);
    return 2;
}
