// The functions of the C library that use the program's memory and descriptors. They run first, so that a bad size faults as it would have.
#include "../code.h"
#include "../descriptors.h"
#include "../shadow.h"
#include "../window.h"
#include "hook.h"

#define CHECKS(divert, name, before, ...)                                                                    \
    divert(name) {                                                                                           \
        if (!peek(checking) || code_is_library((uintptr_t)__builtin_return_address(0))) return BEHIND(name); \
        struct access *access = THROUGH_HOOK(LIBRARY, false);                                                \
        before;                                                                                              \
        long result = BEHIND(name);                                                                          \
        __VA_ARGS__;                                                                                         \
        return result;                                                                                       \
    }
#define MEMORY(name, ...) CHECKS(DIVERT, name, , __VA_ARGS__)
#define TRANSFER(name, ...) CHECKS(DIVERT_OUTERMOST, name, use_descriptor(access, a), if (result > 0) __VA_ARGS__)

static void use_descriptor(struct access *access, unsigned fd) {
    if (fd < DESCRIPTOR_WORDS) shadow_check_range(access, (uintptr_t)&descriptor_words[fd], sizeof *descriptor_words);
}

#define READS(start, size) (access->writes = false, shadow_check_range(access, start, size))
#define STORES(start, size) (access->writes = true, shadow_check_range(access, start, size))

// Returns the bytes of a string with its end, or most.
static size_t extent(long string, size_t most) {
    size_t size = 0;
    while (size < most && ((const char *)string)[size++]) continue;
    return size;
}

// Returns the bytes that a comparison needs.
static size_t compared(long first, long second, size_t most, bool are_strings) {
    const char *x = (const char *)first, *y = (const char *)second;
    size_t size = 0;
    while (size < most && x[size] == y[size] && (x[size] || !are_strings)) size++;
    return size + (size < most);
}

#define COPIES(name) MEMORY(name, READS(b, c), STORES(a, c))
#define COPIES_STRING(name) MEMORY(name, size_t size = extent(b, SIZE_MAX); READS(b, size), STORES(a, size))
#define COMPARES(name, most, are_strings) MEMORY(name, size_t size = compared(a, b, most, are_strings); READS(a, size), READS(b, size))

COPIES(memcpy) COPIES(memmove) COPIES(mempcpy) COPIES(__memcpy_chk) COPIES(__memmove_chk)
MEMORY(memset, STORES(a, c)) MEMORY(__memset_chk, STORES(a, c)) MEMORY(explicit_bzero, STORES(a, b))
COMPARES(memcmp, c, false) COMPARES(__memcmpeq, c, false) COMPARES(strcmp, SIZE_MAX, true) COMPARES(strncmp, c, true)
MEMORY(memchr, READS(a, result ? result - a + 1 : c))
MEMORY(strlen, READS(a, result + 1)) MEMORY(strnlen, READS(a, extent(a, b)))
MEMORY(strchr, READS(a, result ? (size_t)(result - a + 1) : extent(a, SIZE_MAX))) MEMORY(strrchr, READS(a, extent(a, SIZE_MAX)))
MEMORY(strstr, READS(a, result ? (size_t)(result - a) : extent(a, SIZE_MAX)), READS(b, extent(b, SIZE_MAX)))
COPIES_STRING(strcpy) COPIES_STRING(stpcpy) COPIES_STRING(__strcpy_chk) COPIES_STRING(__stpcpy_chk)
MEMORY(strncpy, READS(b, extent(b, c)), STORES(a, c)) MEMORY(__strncpy_chk, READS(b, extent(b, c)), STORES(a, c))
MEMORY(strcat, size_t size = extent(b, SIZE_MAX), whole = extent(a, SIZE_MAX); READS(b, size), STORES(a + whole - size, size))
MEMORY(strdup, READS(a, extent(a, SIZE_MAX))) MEMORY(strndup, READS(a, extent(a, b)))
MEMORY(puts, READS(a, extent(a, SIZE_MAX))) MEMORY(fputs, READS(a, extent(a, SIZE_MAX)))
MEMORY(fwrite, READS(a, result * b)) MEMORY(fread, STORES(a, result * b)) MEMORY(fgets, if (result) STORES(a, extent(a, b)))

TRANSFER(read, STORES(b, result)) TRANSFER(pread, STORES(b, result)) TRANSFER(recv, STORES(b, result < c ? result : c))
TRANSFER(write, READS(b, result)) TRANSFER(pwrite, READS(b, result)) TRANSFER(send, READS(b, result))
CHECKS(DIVERT_OUTERMOST, dup2, use_descriptor(access, b), )
CHECKS(DIVERT_OUTERMOST, close, access->manner = FREEING; access->writes = true; use_descriptor(access, a), )
