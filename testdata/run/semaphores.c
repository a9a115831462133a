// Semaphores that are used as locks.
#include <semaphore.h>
#include <signal.h>

#include "turns.h"

static sem_t seats, fares;

static NOINLINE void take_seats(void) { if (sem_wait(&seats)) abort(); }
static NOINLINE void take_fares(void) { if (sem_wait(&fares)) abort(); }

static void *book(void *together) {
    take_seats();
    if (together) pass_turn(), await_turn(2);
    take_fares();
    sem_post(&fares);
    sem_post(&seats);
    return NULL;
}

static void *refund(void *together) {
    take_fares();
    if (together) await_turn(1), pass_turn();
    take_seats();
    sem_post(&seats);
    sem_post(&fares);
    return NULL;
}

static void on_term(int signal) { (void)signal; }

static void stand_by(void) {
    signal(SIGTERM, on_term);
    for (;;) usleep(10000);
}

static void alone(void) {
    pthread_t booker = start("booker", book, &turn);
    start("refunder", refund, &turn);
    pthread_join(booker, NULL);
}

static void cycle(void) {
    start("booker", book, &turn);
    start("refunder", refund, &turn);
    stand_by();
}

// Runs in its turn, and then asks for one semaphore while it holds none.
static void *early(void *first) {
    await_turn(first ? 0 : 1);
    (first ? book : refund)(NULL);
    pass_turn();
    await_turn(3);
    (first ? take_fares : take_seats)();
    return NULL;
}

// The threads of a potential deadlock wait on its very semaphores, but the main thread has both.
static void queued(void) {
    start("booker", early, &turn);
    start("refunder", early, NULL);
    await_turn(2);
    take_seats();
    if (sem_trywait(&fares)) abort();
    pass_turn();
    stand_by();
}

static void *lucky(void *first) {
    await_turn(first ? -2 : -1);
    (first ? book : refund)(NULL);
    pass_turn();
    return NULL;
}

// Other threads get through the same lines first.
static void later(void) {
    turn = -2;
    start("lucky", lucky, &turn);
    start("lucky", lucky, NULL);
    await_turn(0);
    cycle();
}

int main(int argc, char **argv) {
    sem_init(&seats, 0, 1);
    sem_init(&fares, 0, 1);
    MODE(alone); MODE(cycle); MODE(queued); MODE(later);
    return 2;
}
