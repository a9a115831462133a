#include "namesake.h"

#include "../stack/module.h"

// Whether dlsym is among the names that an object defines or imports.
static bool names_dlsym(const struct object *object) {
    size_t size = object_entry(object, DT_STRSZ);
    for (const char *c = object_table(object, DT_STRTAB); size >= sizeof "dlsym"; c++, size--)
        if (c[0] == 'd' && c[1] == 'l' && c[2] == 's' && c[3] == 'y' && c[4] == 'm') return true;
    return false;
}

// Every part of libc names dlsym, and so does a library that wraps libc, such as a sanitizer.
static bool is_libc_or_wrapper(any_function *function) {
    static const struct segment *known[4];
    static uint32_t count;
    struct object object;
    if (!object_at((uintptr_t)function, &object)) return true;
    for (size_t i = 0; i < LENGTH(known); i++)
        if (peek(known[i]) == object.segments) return true;
    if (!names_dlsym(&object)) return false;
    store(known[increment(count) % LENGTH(known)], object.segments);
    return true;
}

OUT_OF_LINE void system_function_find(struct system_function *function, const char *name) {
    any_function *next = dlsym(AFTER_THIS_LIBRARY, name);
    function->is_namesake = next && !is_libc_or_wrapper(next);
    store(function->next, next);
}
