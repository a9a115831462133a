// Two threads take two locks in opposite orders, and hang.
#include "scenario.h"

static pthread_mutex_t locks[2];

static void *cross(void *side) {
    pthread_mutex_lock(&locks[!side]);
    pass_gate();
    pthread_mutex_lock(&locks[!!side]);
    idle();
}

int main(void) {
    expect_at_gate(2);
    start("left", cross, NULL);
    start("right", cross, locks);
    idle();
}
