#include "verdict.h"

#include "calls.h"

enum { DIGITS = sizeof filters_verdict - 1 };
char filters_verdict[DIGITS + 1];
static uint32_t count;

static void write_verdict(void) {
    uint64_t verdict = (uint64_t)peek(count) << 32 | calls_forbidden();
    for (int i = DIGITS; i--; verdict >>= 4) filters_verdict[i] = "0123456789abcdef"[verdict & 15];
}

void filters_count_another(void) {
    increment(count);
    write_verdict();
}

// Finds a field of a status file in a stream of its characters.
struct field {
    const char *name;
    size_t matched;
    long value;
};

static void scan(struct field *field, char c) {
    if (field->name[field->matched] || c == '\n') field->matched = c == field->name[field->matched] ? field->matched + 1 : c == '\n';
    else field->value = (field->value < 0 ? 0 : field->value * 10) + c - '0';
}

// Whether the process has no more filters than were judged. It makes only calls that the loader has made.
static bool all_are_judged(void) {
    struct field mode = {"\nSeccomp:\t", 0, -1}, filters = {"\nSeccomp_filters:\t", 0, -1};
    char text[2048];
    long fd = kernel(loaders_open(), "/proc/self/status"), size;
    if (fd < 0) return false;
    while (filters.value < 0 || !filters.name[filters.matched]) {
        if ((size = kernel(READ, fd, text, sizeof text)) <= 0) break;
        for (long i = 0; i < size; i++) scan(&mode, text[i]), scan(&filters, text[i]);
    }
    kernel(CLOSE, fd);
    // Before Linux 5.9, the kernel tells only whether there are any.
    return size >= 0 && (filters.value < 0 ? mode.value <= 0 || count : filters.value == count);
}

// An exec appends a later verdict to an earlier one, so the last digits count.
void filters_inherit(const char *verdict) {
    uint64_t last = 0;
    for (; verdict && *verdict; verdict++) last = last << 4 | (*verdict >= 'a' ? *verdict - 'a' + 10 : *verdict - '0');
    __atomic_add_fetch(&count, last >> 32, __ATOMIC_RELAXED);
    calls_forbid(last & ALL_CALLS);
    if (!all_are_judged()) calls_forbid(ALL_CALLS);
    if (count) write_verdict();
}
