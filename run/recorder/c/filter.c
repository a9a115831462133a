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
