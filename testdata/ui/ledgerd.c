// A ledger whose three background threads deadlock in a ring, with a pool of workers behind them.
#include "fixture.h"

enum { WORKERS = 36, READERS = 12 };

struct account {
    long balance;
    pthread_mutex_t lock;
};

static struct {
    struct account accounts[8];
} bank;

static pthread_mutex_t journal_lock, segment_lock, jobs_lock;
static pthread_cond_t jobs_ready;
static pthread_barrier_t all_hold_one, ring_is_set;
static long entries, segments;

static void rendezvous(void) {
    pthread_barrier_wait(&all_hold_one);
    pthread_barrier_wait(&ring_is_set);
}

static void flush_batch(struct account *account) {
    pthread_mutex_lock(&account->lock);
    rendezvous();

    // The entry must be in the journal
    // before the balance changes.
    pthread_mutex_lock(&journal_lock);
    entries++;
    account->balance = 0;
    pthread_mutex_unlock(&journal_lock);
    pthread_mutex_unlock(&account->lock);
}

static void close_segment(void) {
    pthread_mutex_lock(&journal_lock);
    rendezvous();
    pthread_mutex_lock(&segment_lock);
    segments++;
    pthread_mutex_unlock(&segment_lock);
    pthread_mutex_unlock(&journal_lock);
}

static void check_totals(struct account *account) {
    pthread_mutex_lock(&segment_lock);
    rendezvous();
    pthread_mutex_lock(&account->lock);
    printf("%ld in %ld entries, %ld segments\n", account->balance, entries, segments);
    pthread_mutex_unlock(&account->lock);
    pthread_mutex_unlock(&segment_lock);
}

static void append(void) {
    pthread_mutex_lock(&journal_lock);
    entries++;
    pthread_mutex_unlock(&journal_lock);
}

static void *flush_loop(void *account) {
    for (;;) flush_batch(account);
}

static void *rotate_loop(void *unused) {
    (void)unused;
    for (;;) close_segment();
}

static void *audit_loop(void *account) {
    for (;;) check_totals(account);
}

static void *serve(void *unused) {
    (void)unused;
    for (;;) append();
}

static void *next_job(void *unused) {
    (void)unused;
    pthread_mutex_lock(&jobs_lock);
    for (;;) pthread_cond_wait(&jobs_ready, &jobs_lock);
}

static pthread_t spawn(const char *format, int number, void *(*body)(void *)) {
    char name[16];
    snprintf(name, sizeof name, format, number);
    return start(name, body, &bank.accounts[3]);
}

int main(void) {
    pthread_barrier_init(&all_hold_one, NULL, 3);
    pthread_barrier_init(&ring_is_set, NULL, 4);
    pthread_t flusher = spawn("flusher", 0, flush_loop);
    spawn("rotator", 0, rotate_loop);
    spawn("auditor", 0, audit_loop);
    pthread_barrier_wait(&ring_is_set);
    for (int i = 0; i < WORKERS; i++) spawn("worker-%d", i, serve);
    for (int i = 0; i < READERS; i++) spawn("io-%d", i, next_job);
    ready();
    pthread_join(flusher, NULL);
    return 0;
}
