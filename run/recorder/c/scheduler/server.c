// A fork server spares each run the kernel's exec and the loader. lockspy asks for one only if no code of the
// program's can have run by now. Each copy becomes lockspy's own child, and parks until its run begins.
#include "../calls.h"
#include "../log.h"
#include "board.h"

// No filter of the program's can be in force yet.
enum {
    SYS_clone = BY_ARCH(56, 220), SYS_exit_group = BY_ARCH(231, 94), SYS_lseek = BY_ARCH(8, 62),
    SYS_set_robust_list = BY_ARCH(273, 99), SYS_get_robust_list = BY_ARCH(274, 100),
};
#define call(number, a, b, c) kernel6(number, (long)(a), (long)(b), (long)(c), 0, 0, 0)

static void await(int32_t *word, int32_t wanted) {
    for (int32_t now; (now = load(*word)) != wanted; kernel(PARK, word, now, (&(struct timespec){1, 0})))
        if (!log_is_read()) call(SYS_exit_group, 0, 0, 0);
}

// It does for libc what fork would, which has no way to give the copy another parent.
static long copy_process(int32_t *pid, int32_t *tid) {
    enum { SIGCHLD = 17, SAME_PARENT = 0x8000, TELL_PARENT = 0x100000, CLEAR_TID = 0x200000, SET_TID = 0x1000000 };
    long robust_list = 0, size = 0;
    call(SYS_get_robust_list, 0, &robust_list, &size);
    long result = kernel6(SYS_clone, SIGCHLD | SAME_PARENT | TELL_PARENT | CLEAR_TID | SET_TID, 0, (long)pid, BY_ARCH((long)tid, 0), BY_ARCH(0, (long)tid), 0);
    if (!result) call(SYS_set_robust_list, robust_list, size, 0);
    return result;
}

void serve(struct server *server, bool is_alone) {
    enum { GET_TID_ADDRESS = 40, FROM_START = 0, FROM_HERE = 1 };
    int32_t *tid = NULL;
    call(SYS_prctl, GET_TID_ADDRESS, &tid, 0);
    long input = call(SYS_lseek, 0, 0, FROM_HERE), pid = 1;
    // An older glibc keeps the PID in a second place.
    while (is_alone && glibc_minor >= 25 && tid && pid > 0) {
        await(&server->spare, 0);
        if ((pid = copy_process(&server->spare, tid)) > 0) kernel(UNPARK, &server->spare);
    }
    if (pid) {
        store(server->spare, -1);
        kernel(UNPARK, &server->spare);
        call(SYS_exit_group, 0, 0, 0);
    }
    await(&server->cue, *tid);
    call(SYS_lseek, 0, input, FROM_START);
}
