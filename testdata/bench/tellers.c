// A small test: three threads pay into one account three times each, which makes 1,680 distinct schedules.
#include <pthread.h>

enum { TELLERS = 3, PAYMENTS = 3 };
static pthread_mutex_t account = PTHREAD_MUTEX_INITIALIZER;
static int balance;

static void *pay(void *unused) {
    for (int i = 0; i < PAYMENTS; i++) {
        pthread_mutex_lock(&account);
        balance++;
        pthread_mutex_unlock(&account);
    }
    return unused;
}

int main(void) {
    pthread_t tellers[TELLERS];
    for (int i = 0; i < TELLERS; i++) pthread_create(&tellers[i], 0, pay, 0);
    for (int i = 0; i < TELLERS; i++) pthread_join(tellers[i], 0);
    return balance != TELLERS * PAYMENTS;
}
