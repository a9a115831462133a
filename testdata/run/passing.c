// Waits that look like hangs and pass, and hangs that stay although something could end them.
#include <signal.h>
#include <sys/time.h>

#include "turns.h"

static pthread_mutex_t orders, stock;

static void *buy(void *unused) {
    pthread_mutex_lock(&orders);
    pass_turn();
    await_turn(2);
    pthread_mutex_lock(&stock);
    return unused;
}

static void close_cycle(void) {
    start("buyer", buy, NULL);
    await_turn(1);
    pthread_mutex_lock(&stock);
    pass_turn();
    pthread_mutex_lock(&orders);
}

static void *rescue(void *path) {
    while (access(path, F_OK)) usleep(1000);
    pthread_mutex_unlock(&orders);
    return NULL;
}

static void tick(int signal) { (void)signal; }

// A timer's signal keeps waking one thread of the cycle.
static void ticking(void) {
    signal(SIGALRM, tick);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 100000}, {0, 100000}}, NULL);
    close_cycle();
}

static void *release(void *unused) {
    for (;; usleep(20000)) pthread_mutex_unlock(&orders);
    return unused;
}

// The main thread waits for a mutex that it has taken itself, and another keeps letting it go on.
static void signalled(void) {
    pthread_mutex_lock(&orders);
    start("releaser", release, NULL);
    puts("ready");
    fflush(stdout);
    for (;;) pthread_mutex_lock(&orders);
}

static void *hand_back(void *unused) {
    pthread_mutex_lock(&stock);
    pthread_mutex_unlock(&stock);
    pthread_mutex_unlock(&orders);
    return unused;
}

// Another thread releases orders, while each thread releases stock itself.
static void handed(void) {
    pthread_mutex_lock(&orders);
    pthread_mutex_lock(&stock);
    pthread_mutex_unlock(&stock);
    pthread_join(start("returner", hand_back, NULL), NULL);
}

static void *stand_by(void *unused) {
    for (;;) usleep(10000);
    return unused;
}

// The bystander could unlock it, but never does.
static void relocked(void) {
    start("bystander", stand_by, NULL);
    pthread_mutex_lock(&orders);
    pthread_mutex_lock(&orders);
}

int main(int argc, char **argv) {
    MODE(ticking); MODE(signalled); MODE(handed); MODE(relocked);
    // Else the cycle is broken when a file appears.
    start("rescuer", rescue, argv[1]);
    close_cycle();
    return 7;
}
