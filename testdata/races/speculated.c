// The source reads the shared variable only if it is wanted, but an optimiser may load it in any case.
#include "duet.h"

int factor, wanted[64], scores[64], count = 64;
struct pair {
    int first, second;
} pair, *volatile some_pair = &pair;
long result;

static NOINLINE void change(void) { factor = pair.second = scores[5] = 3; }

NOINLINE long weigh(void) {
    long sum = 0;
    for (int i = 0; i < count; i++)
        if (wanted[i]) sum = sum * 3 + factor;
    return sum;
}

NOINLINE void scale(void) {
    for (int i = 0; i < count; i++)
        if (wanted[i]) wanted[i] = factor;
    fflush(stdout);
}

NOINLINE int choose(struct pair *p) { return wanted[0] ? p->first : p->second; }

NOINLINE int are_both(int other) { return other > 3 && factor > 0; }

// These reads are in the source.

NOINLINE int add_scores(void) {
    int sum = 0;
    for (int i = 0; i < count; i++) sum += scores[i];
    return sum;
}

NOINLINE void keep_over_call(void) {
    int seen = factor;
    fflush(stdout);
    if (wanted[0]) result = seen;
}

NOINLINE void use_either_way(void) {
    int seen = factor;
    if (wanted[0]) printf("%d", seen * 7);
    else result = seen;
}

NOINLINE void discard(void) {
    (void)*(volatile int *)&factor;
    if (wanted[0]) fflush(stdout);
}

#define SCENARIO(name, statement)                 \
    static void play_##name(void) { statement; } \
    static void name(void) { duet(change, play_##name); }

SCENARIO(hoisted, result = weigh())
SCENARIO(hoisted_before_call, scale())
SCENARIO(selected, wanted[0] = 1; result = choose(some_pair))
SCENARIO(conjunction, result = are_both(wanted[0]))
SCENARIO(summed, result = add_scores())
SCENARIO(kept, keep_over_call())
SCENARIO(branched, use_either_way())
SCENARIO(discarded, discard())

SCENARIOS(S(hoisted), S(hoisted_before_call), S(selected), S(conjunction), S(summed), S(kept), S(branched), S(discarded))
