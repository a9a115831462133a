// Programs that compare their own clocks with the kernel's, after a sleep that lockspy skips.
#include "scenario.h"
#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <mqueue.h>
#include <semaphore.h>
#include <signal.h>
#include <stdint.h>
#include <sys/stat.h>
#include <sys/timerfd.h>

static void *do_nothing(void *unused) { return unused; }

// Steering begins with the first thread.
static void steered_sleep(long milliseconds) {
    pthread_join(start("other", do_nothing, NULL), NULL);
    nanosleep(&(struct timespec){milliseconds / 1000, milliseconds % 1000 * 1000000}, NULL);
}

enum { HOUR = 3600000 };

static struct itimerspec in_seconds(clockid_t clock, int seconds) {
    struct itimerspec setting = {0};
    clock_gettime(clock, &setting.it_value);
    setting.it_value.tv_sec += seconds;
    return setting;
}

static int timerfd_in(int seconds) {
    int timer = timerfd_create(CLOCK_MONOTONIC, 0);
    struct itimerspec setting = in_seconds(CLOCK_MONOTONIC, seconds);
    assert(!timerfd_settime(timer, TFD_TIMER_ABSTIME, &setting, NULL));
    return timer;
}

static void timerfd_expires(void) {
    steered_sleep(HOUR);
    int timer = timerfd_in(0);
    struct itimerspec left;
    assert(!timerfd_gettime(timer, &left) && !left.it_value.tv_sec && read(timer, &(uint64_t){0}, sizeof(uint64_t)) > 0);
}

static void timerfd_stopped(void) {
    steered_sleep(HOUR);
    int timer = timerfd_in(600);
    struct itimerspec left;
    assert(!timerfd_settime(timer, TFD_TIMER_ABSTIME, &(struct itimerspec){0}, NULL) && !timerfd_gettime(timer, &left) && !left.it_value.tv_sec);
}

static void expect_ten_minutes_on(clockid_t clock) {
    steered_sleep(HOUR);
    timer_t timer;
    struct itimerspec setting = in_seconds(clock, 600), left;
    assert(!timer_create(clock, NULL, &timer) && !timer_settime(timer, TIMER_ABSTIME, &setting, NULL) && !timer_gettime(timer, &left));
    assert(left.it_value.tv_sec > 300 && left.it_value.tv_sec <= 600);
}

static void wall_timer(void) { expect_ten_minutes_on(CLOCK_REALTIME); }
static void processor_timer(void) { expect_ten_minutes_on(CLOCK_PROCESS_CPUTIME_ID); }

static void queue(void) {
    steered_sleep(HOUR);
    char name[32], byte = 0;
    snprintf(name, sizeof name, "/lockspy-test-%d", getpid());
    mqd_t queue = mq_open(name, O_CREAT | O_EXCL | O_RDWR, 0600, &(struct mq_attr){.mq_maxmsg = 1, .mq_msgsize = 1});
    assert(!mq_unlink(name));
    struct timespec now = in_seconds(CLOCK_REALTIME, 0).it_value;
    alarm(60);
    assert(mq_timedreceive(queue, &byte, 1, NULL, &now) == -1 && errno == ETIMEDOUT);
    assert(!mq_timedsend(queue, &byte, 1, 0, &now));
    assert(mq_timedsend(queue, &byte, 1, 0, &now) == -1 && errno == ETIMEDOUT);
    assert(mq_timedreceive(queue, &byte, 1, NULL, &now) == 1);
}

// No hook can help with the rest.

static int has_expired_after_sleep(struct timespec length) {
    int timer = timerfd_create(CLOCK_MONOTONIC, 0);
    struct itimerspec left;
    timerfd_settime(timer, 0, &(struct itimerspec){.it_value = length}, NULL);
    steered_sleep(300);
    return !timerfd_gettime(timer, &left) && !left.it_value.tv_sec && !left.it_value.tv_nsec;
}

static void sleeps_past_timer(void) { assert(has_expired_after_sleep((struct timespec){0, 250000000})); }
static void sleeps_too_little(void) { assert(has_expired_after_sleep((struct timespec){600, 0})); }

static void hangs_unless_expired(void) {
    sem_t expired;
    sem_init(&expired, 0, has_expired_after_sleep((struct timespec){0, 250000000}));
    sem_wait(&expired);
}

static double time_of_new_file(void) {
    struct stat status;
    assert(!fstat(fileno(tmpfile()), &status));
    return status.st_mtim.tv_sec + status.st_mtim.tv_nsec * 1e-9;
}

static void file_times(void) {
    double before = time_of_new_file();
    steered_sleep(300);
    assert(time_of_new_file() - before > 0.2);
}

static sem_t rung;
static void ring(__attribute__((unused)) int signal) { sem_post(&rung); }

static void generous_timeout(void) {
    steered_sleep(0);
    timer_t timer;
    struct timespec until = in_seconds(CLOCK_REALTIME, 3600).it_value;
    sem_init(&rung, 0, 0);
    signal(SIGUSR1, ring);
    timer_create(CLOCK_MONOTONIC, &(struct sigevent){.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR1}, &timer);
    timer_settime(timer, 0, &(struct itimerspec){.it_value = {0, 250000000}}, NULL);
    while (sem_timedwait(&rung, &until)) assert(errno == EINTR);
}

SCENARIOS(S(timerfd_expires), S(timerfd_stopped), S(wall_timer), S(processor_timer), S(queue),
          S(sleeps_past_timer), S(sleeps_too_little), S(hangs_unless_expired), S(file_times), S(generous_timeout))
