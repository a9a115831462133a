#include "filter.h"

// Classic BPF, as far as seccomp accepts it.
struct instruction {
    uint16_t code;
    uint8_t if_true, if_false;
    uint32_t k;
};
enum { LD, LDX, ST, STX, ALU, JMP, RET, MISC, CLASS = 7 };
enum { IMMEDIATE = 0, ABSOLUTE = 0x20, MEMORY = 0x60, SOURCE = 0xe0, WITH_X = 8, RETURN_A = 0x10, TO_A = 0x80 };
enum { ADD, SUB, MUL, DIV, OR, AND, LSH, RSH, NEG, MOD, XOR };
enum { JA, JEQ, JGT, JGE, JSET };

// Reads a word of struct seccomp_data, unless it may differ from one call to the next.
static bool read_data(const struct call_pattern *call, uint32_t offset, uint32_t *word) {
    enum { NUMBER = 0, ARCHITECTURE = 4, ARGUMENTS = 16, END = 64 };
    if (offset == NUMBER) return *word = call->number, true;
    if (offset == ARCHITECTURE) return *word = BY_ARCH(0xc000003e, 0xc00000b7), true;
    if (offset < ARGUMENTS || offset >= END) return false;
    int64_t argument = call->arguments[(offset - ARGUMENTS) / 8];
    *word = argument >> offset % 8 * 8;
    return argument != GIVEN;
}

static bool compute(unsigned operation, uint32_t *a, uint32_t b) {
    switch (operation) {
    case ADD: return *a += b, true;
    case SUB: return *a -= b, true;
    case MUL: return *a *= b, true;
    case DIV: return b && (*a /= b, true);
    case OR: return *a |= b, true;
    case AND: return *a &= b, true;
    case LSH: return b < 32 && (*a <<= b, true);
    case RSH: return b < 32 && (*a >>= b, true);
    case NEG: return *a = -*a, true;
    case XOR: return *a ^= b, true;
    default: return false;
    }
}

static bool holds(unsigned test, uint32_t a, uint32_t b) { return test == JEQ ? a == b : test == JGT ? a > b : test == JGE ? a >= b : a & b; }

static bool allows(const struct filter *filter, const struct call_pattern *call) {
    enum { ALLOW = 0x7fff };
    uint32_t a = 0, x = 0, memory[16] = {0};
    for (size_t at = 0; at < filter->length; at++) {
        struct instruction i = filter->instructions[at];
        uint32_t operand = i.code & WITH_X ? x : i.k, operation = i.code >> 4, *cell = &memory[i.k % LENGTH(memory)];
        uint32_t *target = (i.code & CLASS) == LD ? &a : &x;
        switch (i.code & CLASS) {
        case LD:
        case LDX:
            if ((i.code & SOURCE) == IMMEDIATE) *target = i.k;
            else if ((i.code & SOURCE) == MEMORY) *target = *cell;
            else if ((i.code & SOURCE) != ABSOLUTE || !read_data(call, i.k, target)) return false;
            break;
        case ST: *cell = a; break;
        case STX: *cell = x; break;
        case ALU:
            if (!compute(operation, &a, operand)) return false;
            break;
        case JMP: at += operation == JA ? i.k : holds(operation, a, operand) ? i.if_true : i.if_false; break;
        case RET: return (i.code & RETURN_A ? a : i.k) >> 16 == ALLOW;
        case MISC:
            if (i.code & TO_A) a = x;
            else x = a;
        }
    }
    return false;
}

// The kernel answers a bad address with an error, so the recorder must not crash on one.
static bool may_read(const void *start, size_t size) {
    if (calls_forbidden() >> PROBE_MEMORY & 1) return start;
    for (uintptr_t page = (uintptr_t)start / PAGE; page <= ((uintptr_t)start + size - 1) / PAGE; page++)
        if (!page || !is_readable(page * PAGE)) return false;
    return true;
}

uint32_t filter_judge(const struct filter *filter) {
    if (!may_read(filter, sizeof *filter) || !may_read(filter->instructions, filter->length * sizeof *filter->instructions)) return ALL_CALLS;
    uint32_t forbidden = 0;
    for (enum call call = 0; call < CALLS; call++) forbidden |= !allows(filter, &call_patterns[call]) << call;
    // What cannot be closed must not be opened.
    if (forbidden >> CLOSE & 1) forbidden |= 1 << OPEN_TO_READ | 1 << OPENAT_TO_READ | 1 << OPEN_LOG | 1 << OPEN_MODULE;
    return forbidden;
}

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
