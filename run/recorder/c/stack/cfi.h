// Reads .eh_frame as far as compiled code needs it. Anything else ends a stack.
#pragma once
#include "../system.h"

struct rule {
    bool from_fp;            // the CFA is counted from the frame pointer, not the stack pointer
    int32_t cfa;
    int32_t return_address;  // from the CFA; 0 if there is no caller to be found
    int32_t saved_fp;        // from the CFA; 0 if it is unchanged
};

// Either the index, .eh_frame_hdr, or else .eh_frame itself.
struct unwind_tables {
    const uint8_t *index, *start, *end;
};

struct rule cfi_rule(const struct unwind_tables *tables, uintptr_t pc);
