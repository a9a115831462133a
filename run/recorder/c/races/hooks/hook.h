// These hooks export nothing. Each takes the route to its function, so it sees the indirect calls that
// translated code makes, as all calls between modules are, and not the calls within the C library.
#pragma once
#include "../../hooks/next.h"
#include "../slot.h"

struct hook {
    const char *name;
    any_function *hook;
    any_function **next;
    bool outermost;  // it stands in front of the recorder's own hook, where it sees who calls
};

#define HOOK_AT(outermost, name)                                                                                            \
    static any_function *behind_##name, before_##name;                                                                      \
    __attribute__((used, section("hooks"), aligned(8))) static const struct hook name##_entry = {#name, before_##name, &behind_##name, outermost}; \
    static long before_##name(WORDS_IN)

#define DIVERT(name) HOOK_AT(false, name)
#define DIVERT_OUTERMOST(name) HOOK_AT(true, name)
#define BEHIND(name) behind_##name(WORDS_ON)
