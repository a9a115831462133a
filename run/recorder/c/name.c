#include "name.h"

#include "calls.h"
#include "real.h"

static char program_name[NAME_SIZE];
static bool any_is_named;

bool name_read(void *name) {
    if (load(any_is_named)) return kernel(GET_NAME, name) >= 0;
    memcpy(name, program_name, NAME_SIZE);
    return *program_name;
}

void name_remember_program(void) { kernel(GET_NAME, program_name); }

void name_notice_prctl(int option) {
    enum { PR_SET_NAME = 15 };
    if (option == PR_SET_NAME) store(any_is_named, true);
}

HOOK int pthread_setname_np(uintptr_t thread, const char *name) {
    store(any_is_named, true);
    return REAL(pthread_setname_np)(thread, name);
}
