#include "seccomp.h"

#include "../filter.h"
#include "../name.h"
#include "../real.h"
#include "../verdict.h"

enum { PR_SET_SECCOMP = 22 };

struct confinement {
    uint32_t forbidden, newly;
};

// Does now what cannot be done later. Strict mode has no filter.
static struct confinement before_confining(const struct filter *filter) {
    library_start();
    uint32_t forbidden = filter ? filter_judge(filter) : ALL_CALLS;
    if (peek(recording) && forbidden >> MAP_PAGES & 1) pages_reserve();
    return (struct confinement){forbidden, calls_forbid(forbidden)};
}

static long after_confining(struct confinement confinement, bool confined, long result) {
    if (!confined) return calls_allow(confinement.newly), result;
    calls_forbid(confinement.forbidden);  // another thread's failure may have allowed some again
    filters_count_another();
    return result;
}

// Libraries probe for seccomp with calls that must fail, which are not to disturb other threads' recording.
static bool prctl_confines(int option, long mode, long *filter) {
    enum { STRICT = 1, FILTER = 2 };
    name_notice_prctl(option);
    if (option != PR_SET_SECCOMP) return false;
    if (mode == STRICT) *filter = 0;
    return mode == STRICT || (mode == FILTER && *filter);
}

static bool seccomp_confines(unsigned operation, unsigned flags, long filter) {
    enum { STRICT = 0, FILTER = 1 };
    return operation == STRICT ? !flags && !filter : operation == FILTER && filter;
}

HOOK int prctl(int option, long a, long b, long c, long d) {
    long filter = b;
    if (!prctl_confines(option, a, &filter)) return REAL(prctl)(option, a, b, c, d);
    struct confinement confinement = before_confining((void *)filter);
    int result = REAL(prctl)(option, a, b, c, d);
    return after_confining(confinement, result == 0, result);
}

OUT_OF_LINE long perhaps_confine(long number, long a, long b, long c, long d, long e, long f) {
    enum { NEW_LISTENER = 8 };
    long filter = c;
    if (number == SYS_prctl ? !prctl_confines(a, b, &filter) : !seccomp_confines(a, b, c)) return real.syscall(number, a, b, c, d, e, f);
    struct confinement confinement = before_confining((void *)filter);
    long result = real.syscall(number, a, b, c, d, e, f);
    // A positive result is a listener if one was asked for, and else the thread that stood in the way.
    return after_confining(confinement, result == 0 || (result > 0 && b & NEW_LISTENER), result);
}
