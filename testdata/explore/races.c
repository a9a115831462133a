// Programs whose data races go wrong under a rare schedule, each with a healthy twin.
//
//     races MODE [fixed]
#include "fixture.h"
#include <assert.h>
#include <signal.h>
#include <stdatomic.h>

static pthread_mutex_t guard = PTHREAD_MUTEX_INITIALIZER;
static int fixed;

#define LOCKED for (int once = !pthread_mutex_lock(&guard); once; once = pthread_mutex_unlock(&guard))
#define GUARDED for (int once = !(fixed && pthread_mutex_lock(&guard)); once; once = fixed && pthread_mutex_unlock(&guard))
#define THREAD(name) static void *name(__attribute__((unused)) void *argument)

// The first thread is all but sure to be done before the second starts.
static void one_by_one(void *(*first)(void *), void *(*second)(void *)) {
    pthread_t one = start("first", first, NULL);
    usleep(30000);
    pthread_t other = start("second", second, NULL);
    pthread_join(one, NULL), pthread_join(other, NULL);
}

static struct {
    long before, hits;
} *stats;

// Each increment is a single instruction.
THREAD(count) {
    for (int i = 0; i < 10000; i++) GUARDED __atomic_signal_fence(__ATOMIC_SEQ_CST), stats->hits++;  // counts
    return NULL;
}

static void ignore(__attribute__((unused)) int signal) {}

// It does what would stand in the way of a breakpoint.
THREAD(count_masked) {
    sigset_t all;
    sigfillset(&all);
    signal(SIGTRAP, ignore);
    raise(SIGTRAP);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    return count(NULL);
}

THREAD(count_once) {
    GUARDED stats->hits++;  // counts
    return NULL;
}

static void lost_update(void) {
    one_by_one(count_once, count_once);
    assert(stats->hits == 2);
}

static volatile int low, high;

THREAD(move_range) {
    GUARDED low = 5, high = 9;
    return NULL;
}

THREAD(check_range) {
    GUARDED assert(low <= high);
    return NULL;
}

static void torn_pair(void) { one_by_one(move_range, check_range); }

// Only the first of its two loads is told of as a race.
THREAD(read_twice) {
    GUARDED assert(*(volatile long *)&stats->hits == *(volatile long *)&stats->hits);
    return NULL;
}

static void unsteady(void) { one_by_one(read_twice, count_once); }

static int is_closed;

THREAD(close_down) {
    LOCKED is_closed = 1;
    LOCKED is_closed = 2;
    if (!fixed) move_range(NULL);
    return NULL;
}

// It touches the range only if it comes halfway through, which no ordinary run does.
THREAD(check_if_closing) {
    int is_closing = 0;
    LOCKED is_closing = is_closed == 1;
    return is_closing ? check_range(NULL) : NULL;
}

static void rare_branch(void) { one_by_one(close_down, check_if_closing); }

// The rest races, but passes under every schedule.

static atomic_int is_ready;

THREAD(spin_and_count) {
    while (!is_ready) continue;
    return count_masked(NULL);
}

THREAD(release_and_count) { return is_ready = 1, count(NULL); }

static void harmless(void) {
    one_by_one(spin_and_count, release_and_count);
    assert(stats->hits > 0 && stats->hits <= 20000 && !stats->before);
}

int main(int argc, char **argv) {
    name_self("main");
    fixed = argc > 2, stats = calloc(1, sizeof *stats);
#define MODE(name) if (!strcmp(argv[1], #name)) return name(), 0
    MODE(lost_update);
    MODE(torn_pair);
    MODE(unsteady);
    MODE(rare_branch);
    MODE(harmless);
    abort();
}
