// GMutex records no holder, and a GCond's counter can be 2 as a contended GMutex is.
#include "scenario.h"

#include <glib.h>

static GMutex locks[2];
static GCond changed;

NOINLINE static void take_both(GMutex *outer, GMutex *inner) {
    g_mutex_lock(outer);
    pass_gate();
    g_mutex_lock(inner);
    g_mutex_unlock(outer);
    g_mutex_unlock(inner);
}
static void *forwards(void *unused) { return take_both(&locks[0], &locks[1]), unused; }
static void *backwards(void *unused) { return take_both(&locks[1], &locks[0]), unused; }
static void mutexes(void) { run_pair(forwards, backwards, NULL); }

static void condition(void) {
    g_cond_signal(&changed), g_cond_signal(&changed);
    g_mutex_lock(locks);
    ready();
    for (;;) g_cond_wait(&changed, locks);
}

SCENARIOS(S(mutexes), S(condition))
