// Threads that signal or post in loops: busy ROUNDS STEP... Each step is a thread, 0 to 2, and a letter. They are taken in that order.
//
//   s  in each round, signals under the guard      a  nests a and b
//   o  signals after releasing the guard           b  nests b and a
//   n  as s, after nesting a and b                 l  takes the guard, as to look at a predicate
//   x  as s, and the last round nests a and b      w  waits for a signal, and is kept from waking
//   y  as x, and it then signals another condition p  must follow w, by another thread
//   2  as s, for two queues by turns               r  lets the thread that waits wake
//   k  in each round, waits for a semaphore        W  waits for the semaphore       i  takes it under a
//      and posts it                                P  posts it                      j  takes a under it
#include "turns.h"
#include <semaphore.h>
#include <signal.h>

static pthread_mutex_t guard, other_guard, a, b;
static pthread_cond_t condition, other_condition;
static sem_t semaphore;
static pthread_t threads[3];
static char **steps;
static int rounds;

static NOINLINE void nest(pthread_mutex_t *first, pthread_mutex_t *second) {
    if (pthread_mutex_lock(first) || pthread_mutex_lock(second) || pthread_mutex_unlock(second) || pthread_mutex_unlock(first)) abort();
}

static NOINLINE void round_of(char verb, int is_last) {
    if (verb == 'n') nest(&a, &b);
    if (verb == '2') pthread_mutex_lock(&other_guard), pthread_cond_signal(&other_condition), pthread_mutex_unlock(&other_guard);
    pthread_mutex_lock(&guard);
    if (verb != 'o') pthread_cond_signal(&condition);
    if (is_last && (verb == 'x' || verb == 'y')) nest(&a, &b);
    if (is_last && verb == 'y') pthread_cond_signal(&other_condition);
    pthread_mutex_unlock(&guard);
    if (verb == 'o') pthread_cond_signal(&condition);
}

static void keep_asleep(int unused) {
    int resume = turn;
    while (steps[resume][1] != 'r') resume++;
    pass_turn();
    await_turn(resume);
}

static void take(int step) {
    char verb = steps[step][1];
    if (strchr("sonxy2", verb))
        for (int round = 1; round <= rounds; round++) round_of(verb, round == rounds);
    for (int round = 0; verb == 'k' && round < rounds; round++) sem_wait(&semaphore), sem_post(&semaphore);
    if (verb == 'W') sem_wait(&semaphore);
    if (verb == 'P') sem_post(&semaphore);
    if (verb == 'i') pthread_mutex_lock(&a), sem_wait(&semaphore), sem_post(&semaphore), pthread_mutex_unlock(&a);
    if (verb == 'j') sem_wait(&semaphore), pthread_mutex_lock(&a), pthread_mutex_unlock(&a), sem_post(&semaphore);
    if (verb == 'a') nest(&a, &b);
    if (verb == 'b') nest(&b, &a);
    if (strchr("lwp", verb)) {
        pthread_mutex_lock(&guard);
        if (verb == 'w') pass_turn(), pthread_cond_wait(&condition, &guard);
        pthread_mutex_unlock(&guard);
    }
    if (verb == 'p') pthread_kill(threads[steps[step - 1][0] - '0'], SIGUSR1);
    else if (verb != 'w') pass_turn();
}

static void *play(void *number) {
    for (int step = 0; steps[step]; step++)
        if (steps[step][0] - '0' == (long)number) await_turn(step), take(step);
    return NULL;
}

int main(int argc, char **argv) {
    rounds = atoi(argv[1]), steps = argv + 2, turn = -1;
    sem_init(&semaphore, 0, 1);
    signal(SIGUSR1, keep_asleep);
    for (long i = 0; i < 3; i++) threads[i] = start("player", play, (void *)i);
    pass_turn();
    for (int i = 0; i < 3; i++) pthread_join(threads[i], NULL);
}
