#include "cfi.h"

enum { FP = BY_ARCH(6, 29), SP = BY_ARCH(7, 31), RETURN_ADDRESS = BY_ARCH(16, 30) };

enum { UNKNOWN = INT32_MIN };

typedef const uint8_t *cursor;

static uint64_t fixed(cursor *at, int size) {
    uint64_t value = 0;
    for (int i = 0; i < size; i++) value |= (uint64_t)*(*at)++ << 8 * i;
    return value;
}

static int64_t leb(cursor *at, bool is_signed) {
    uint64_t value = 0;
    int shift = 0;
    uint8_t byte;
    do {
        byte = *(*at)++;
        value |= (uint64_t)(byte & 0x7f) << shift % 64;
        shift += 7;
    } while (byte & 0x80);
    return is_signed && byte & 0x40 && shift < 64 ? value | ~0ul << shift : value;
}

static uint64_t uleb(cursor *at) { return leb(at, false); }
static int64_t sleb(cursor *at) { return leb(at, true); }

static void skip_block(cursor *at) {
    uint64_t size = uleb(at);
    *at += size;
}

// The size of a pointer in one of the DW_EH_PE encodings.
static int pointer_size(uint8_t encoding) { return (encoding & 7) == 2 ? 2 : (encoding & 7) == 3 ? 4 : 8; }

struct cie {
    uint64_t code_factor;
    int64_t data_factor;
    uint8_t encoding;
    cursor instructions, end;
};

static bool read_cie(cursor at, struct cie *cie) {
    uint64_t length = fixed(&at, 4);
    cie->end = at + length;
    at += 5;  // its ID and version
    cursor augmentation = at;
    while (*at++) continue;
    if (*augmentation++ != 'z') return false;
    cie->code_factor = uleb(&at);
    cie->data_factor = sleb(&at);
    uleb(&at);
    cie->instructions = at;
    skip_block(&cie->instructions);
    uleb(&at);
    for (cie->encoding = 0; *augmentation; augmentation++) {
        if (*augmentation == 'S') return false;
        if (*augmentation == 'R') cie->encoding = *at;
        if (*augmentation == 'P') at += pointer_size(*at);
        if (*augmentation == 'R' || *augmentation == 'P' || *augmentation == 'L') at++;
    }
    return true;
}

struct row {
    int32_t cfa_register, cfa, return_address, fp;
};

struct machine {
    const struct cie *cie;
    uintptr_t location;
    struct row row, initial, remembered[8];
    size_t depth;
};

static void set(struct machine *m, uint64_t reg, int64_t offset) {
    if (reg == RETURN_ADDRESS) m->row.return_address = offset;
    if (reg == FP) m->row.fp = offset;
}

static void restore(struct machine *m, uint64_t reg) { set(m, reg, reg == FP ? m->initial.fp : m->initial.return_address); }

// Runs one instruction of DWARF's section 6.4.2, and returns false if it is not known.
static bool execute(struct machine *m, cursor *at) {
    uint8_t op = *(*at)++, operand = op & 0x3f;
    int64_t factor = m->cie->data_factor;
    uint64_t reg;
    switch (op >> 6 ? op & 0xc0 : op) {
    case 0x40: m->location += operand * m->cie->code_factor; break;                            // advance_loc
    case 0x02 ... 0x04: m->location += fixed(at, 1 << (op - 2)) * m->cie->code_factor; break;  // advance_loc1, 2, 4
    case 0x80: set(m, operand, uleb(at) * factor); break;                                      // offset
    case 0x05: reg = uleb(at), set(m, reg, uleb(at) * factor); break;                          // offset_extended
    case 0x11: reg = uleb(at), set(m, reg, sleb(at) * factor); break;                          // offset_extended_sf
    case 0xc0: restore(m, operand); break;                                                     // restore
    case 0x06: restore(m, uleb(at)); break;                                                    // restore_extended
    case 0x07: set(m, uleb(at), UNKNOWN); break;                                               // undefined
    case 0x08: set(m, uleb(at), 0); break;                                                     // same_value
    case 0x09: case 0x14: case 0x15: set(m, uleb(at), UNKNOWN), uleb(at); break;               // register, val_offset
    case 0x10: case 0x16: set(m, uleb(at), UNKNOWN), skip_block(at); break;                    // expression
    case 0x0c: m->row.cfa_register = uleb(at), m->row.cfa = uleb(at); break;                   // def_cfa
    case 0x12: m->row.cfa_register = uleb(at), m->row.cfa = sleb(at) * factor; break;          // def_cfa_sf
    case 0x0d: m->row.cfa_register = uleb(at); break;                                          // def_cfa_register
    case 0x0e: m->row.cfa = uleb(at); break;                                                   // def_cfa_offset
    case 0x13: m->row.cfa = sleb(at) * factor; break;                                          // def_cfa_offset_sf
    case 0x0f: m->row.cfa_register = UNKNOWN, skip_block(at); break;                           // def_cfa_expression
    case 0x2e: uleb(at); break;                                                                // GNU_args_size
    case 0x00: case 0x2d: break;                                                               // nop, negate_ra_state
    case 0x0a:                                                                                 // remember_state
        if (m->depth == LENGTH(m->remembered)) return false;
        m->remembered[m->depth++] = m->row;
        break;
    case 0x0b:  // restore_state
        if (!m->depth) return false;
        m->row = m->remembered[--m->depth];
        break;
    default: return false;
    }
    return true;
}

static bool run(struct machine *m, cursor at, cursor end, uintptr_t pc) {
    while (at < end && m->location <= pc)
        if (!execute(m, &at)) return false;
    return true;
}

struct fde {
    struct cie cie;
    uintptr_t start;
    cursor instructions, end;
};

// Returns whether the entry at a place is an FDE that covers pc.
static bool read_fde(cursor at, uintptr_t pc, struct fde *fde) {
    enum { RELATIVE = 0x10 };
    uint64_t length = fixed(&at, 4);
    cursor body = at;
    uint64_t cie_distance = fixed(&at, 4);
    if (length == UINT32_MAX || !cie_distance || !read_cie(body - cie_distance, &fde->cie)) return false;
    int size = pointer_size(fde->cie.encoding), unused_bits = 64 - 8 * size;
    uintptr_t base = fde->cie.encoding & RELATIVE ? (uintptr_t)at : 0;
    fde->start = base + ((int64_t)(fixed(&at, size) << unused_bits) >> unused_bits);
    if (pc - fde->start >= fixed(&at, size)) return false;
    skip_block(&at);
    fde->instructions = at;
    fde->end = body + length;
    return true;
}

static bool look_up_fde(cursor index, uintptr_t pc, struct fde *fde) {
    enum { VERSION_AND_ENCODINGS = 0x3b031b01 };  // the one form that linkers write
    cursor at = index;
    if (fixed(&at, 4) != VERSION_AND_ENCODINGS) return false;
    at += 4;
    size_t low = 0, high = fixed(&at, 4);
    const int32_t(*table)[2] = (const void *)at;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if ((uintptr_t)(index + table[middle][0]) <= pc) low = middle + 1;
        else high = middle;
    }
    return low && read_fde(index + table[low - 1][1], pc, fde);
}

static bool search_for_fde(cursor at, cursor end, uintptr_t pc, struct fde *fde) {
    while (at < end && end - at > 8) {
        cursor entry = at;
        uint64_t length = fixed(&at, 4);
        if (length && read_fde(entry, pc, fde)) return true;
        at += length;
    }
    return false;
}

struct rule cfi_rule(const struct unwind_tables *tables, uintptr_t pc) {
    const struct rule none = {0};
    struct fde fde;
    if (!(tables->index ? look_up_fde(tables->index, pc, &fde) : search_for_fde(tables->start, tables->end, pc, &fde))) return none;
    struct machine m = {.cie = &fde.cie, .location = fde.start};
    if (!run(&m, fde.cie.instructions, fde.cie.end, pc)) return none;
    m.initial = m.row;
    if (!run(&m, fde.instructions, fde.end, pc)) return none;
    struct row row = m.row;
    if ((row.cfa_register != SP && row.cfa_register != FP) || row.return_address == UNKNOWN || row.fp == UNKNOWN) return none;
    return (struct rule){row.cfa_register == FP, row.cfa, row.return_address, row.fp};
}
