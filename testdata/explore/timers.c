// After an hour of sleep, a thread waits for a timerfd with an absolute deadline. Unless the timer is stopped, it expires at once.
#include "scenario.h"
#include <stdint.h>
#include <sys/timerfd.h>

static void *await_timer(void *stops) {
    sleep(3600);
    int timer = timerfd_create(CLOCK_MONOTONIC, 0);
    struct itimerspec setting = {0}, left;
    clock_gettime(CLOCK_MONOTONIC, &setting.it_value);
    setting.it_value.tv_sec += stops ? 600 : 0;
    if (timerfd_settime(timer, TFD_TIMER_ABSTIME, &setting, NULL)) abort();
    if (stops && timerfd_settime(timer, TFD_TIMER_ABSTIME, &(struct itimerspec){0}, NULL)) abort();
    if (timerfd_gettime(timer, &left) || left.it_value.tv_sec) abort();
    if (!stops && read(timer, &(uint64_t){0}, sizeof(uint64_t)) < 0) abort();
    return NULL;
}

static void expires(void) { pthread_join(start("waiter", await_timer, NULL), NULL); }
static void stopped(void) { pthread_join(start("waiter", await_timer, "stops"), NULL); }

SCENARIOS(S(expires), S(stopped))
