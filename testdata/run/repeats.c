// Loops whose rounds look alike to the recorder, but for one. Each mode says how many bugs it has.
#include "turns.h"
#include <signal.h>

enum { ROUNDS = 40 };
static pthread_mutex_t outer, inner, brief, row[ROUNDS];
static volatile int rounds = ROUNDS;  // so that no loop is unrolled

static NOINLINE void nest(pthread_mutex_t *first, pthread_mutex_t *second, pthread_mutex_t *third) {
    if (pthread_mutex_lock(first) || pthread_mutex_lock(second)) abort();
    if (third && (pthread_mutex_lock(third) || pthread_mutex_unlock(third))) abort();
    if (pthread_mutex_unlock(second) || pthread_mutex_unlock(first)) abort();
}

// Other threads nest a pair when their turn comes. They start first, so that nothing orders them.
static struct rival {
    pthread_mutex_t *first, *second;
} rivals[2];
static int rival_count;

static void *compete(void *number) {
    await_turn(2 * (long)number + 1);
    nest(rivals[(long)number].first, rivals[(long)number].second, NULL);
    pass_turn();
    return NULL;
}

static void add_rival(pthread_mutex_t *first, pthread_mutex_t *second) {
    long number = rival_count++;
    rivals[number] = (struct rival){first, second};
    start("rival", compete, (void *)number);
}

static void run_rival(int number) {
    pass_turn();
    await_turn(2 * number + 2);
}

// Puts a new mutex at the address of the last: with a call, or as C++ does.
static int destroys;

static NOINLINE void renew(void) {
    if (destroys) pthread_mutex_destroy(&brief), pthread_mutex_init(&brief, NULL);
    else brief = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}

static NOINLINE void use_brief_locks(int round_with_inner, int round_with_rival) {
    nest(&outer, &inner, NULL);  // so that only brief is ever new
    for (int round = 0; round < rounds; round++) {
        renew();
        nest(&outer, &brief, round == round_with_inner ? &inner : NULL);
        if (round == round_with_rival) run_rival(0);
    }
}

static void last_is_inverted(void) {  // 1
    add_rival(&brief, &outer);
    use_brief_locks(-1, rounds - 1);
}

static void successor_is_inverted(void) {  // 0
    add_rival(&brief, &outer);
    use_brief_locks(-1, -1);
    renew();
    run_rival(0);
}

static void last_had_an_inner(void) {  // 1
    add_rival(&inner, &brief);
    use_brief_locks(rounds - 1, rounds - 1);
}

static void earlier_had_an_inner(void) {  // 0
    add_rival(&inner, &brief);
    use_brief_locks(rounds - 2, rounds - 1);
}

static void earlier_was_shared(void) {  // 0
    add_rival(&brief, &inner);
    add_rival(&inner, &brief);
    use_brief_locks(-1, rounds - 2);
    run_rival(1);
}

static void another_outer(void) {  // 1
    add_rival(&inner, &row[ROUNDS / 2]);
    for (int round = 0; round < rounds; round++) nest(&row[round], &inner, NULL);
    run_rival(0);
}

static void another_inner(void) {  // 1
    add_rival(&row[ROUNDS / 2], &outer);
    for (int round = 0; round < rounds; round++) nest(&outer, &row[round], NULL);
    run_rival(0);
}

// A signal handler locks while its thread waits for brief, which that thread must still be known to hold afterwards.
static void on_signal(int signal) { (void)signal, nest(&row[0], &row[1], NULL), pass_turn(); }

static void *wait_for_brief(void *unused) {
    await_turn(1);
    nest(&outer, &brief, &inner);
    pass_turn();
    return unused;
}

static void interrupted(void) {  // 1
    signal(SIGUSR1, on_signal);
    pthread_t waiter = start("waiter", wait_for_brief, NULL);
    pthread_mutex_lock(&brief);
    pthread_mutex_t without_waiter = brief;
    pass_turn();
    while (!memcmp(&without_waiter, &brief, sizeof brief)) usleep(200);
    pthread_kill(waiter, SIGUSR1);
    await_turn(2);
    pthread_mutex_unlock(&brief);
    await_turn(3);
    nest(&inner, &brief, NULL);
    pthread_join(waiter, NULL);
}

int main(int argc, char **argv) {
    destroys = argc > 2 && !strcmp(argv[2], "destroy");
    MODE(last_is_inverted); MODE(successor_is_inverted); MODE(last_had_an_inner); MODE(earlier_had_an_inner);
    MODE(earlier_was_shared); MODE(another_outer); MODE(another_inner); MODE(interrupted);
    return 2;
}
