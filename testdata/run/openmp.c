// Two members of a team nest two locks in opposite orders. As a library, it does so while it is being loaded.
#include "turns.h"

#include <omp.h>

static pthread_mutex_t grid = PTHREAD_MUTEX_INITIALIZER, halo = PTHREAD_MUTEX_INITIALIZER;

static void nest(int member) {
    if (omp_get_thread_num() != member) return;
    await_turn(member);
    pthread_mutex_lock(member ? &halo : &grid);
    pthread_mutex_lock(member ? &grid : &halo);
    pthread_mutex_unlock(&grid);
    pthread_mutex_unlock(&halo);
    pass_turn();
}

static void barriers(int count) {
    for (int i = 0; i < count; i++) {
#pragma omp barrier
    }
}

static void barrier(void) {
#pragma omp parallel num_threads(2)
    barriers(3), nest(0), barriers(1), nest(1);
}

static void same_phase(void) {
#pragma omp parallel num_threads(2)
    barriers(3), nest(0), nest(1), barriers(2);
}

static void loop(void) {
#pragma omp parallel num_threads(2)
    {
        nest(0);
#pragma omp for schedule(dynamic)
        for (int i = 0; i < 4; i++) sched_yield();
        nest(1);
    }
}

static void nowait(void) {
#pragma omp parallel num_threads(2)
    {
        nest(0);
#pragma omp for schedule(dynamic) nowait
        for (int i = 0; i < 4; i++) sched_yield();
        nest(1);
    }
}

static void regions(void) {
    int sum = 0;
#pragma omp parallel for schedule(dynamic, 3) num_threads(2)
    for (int i = 2; i < 20; i += 2) __atomic_add_fetch(&sum, i, __ATOMIC_RELAXED);
    if (sum != 90) abort();
    barriers(1);
    nest(0);
#pragma omp parallel num_threads(2)
    nest(1);
    turn = 0;
    nest(0);
}

#ifdef LIBRARY
__attribute__((constructor)) static void load(void) { LIBRARY(); }
#endif

int main(int argc, char **argv) {
    MODE(barrier);
    MODE(same_phase);
    MODE(loop);
    MODE(nowait);
    MODE(regions);
    return 2;
}
