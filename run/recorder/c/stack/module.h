// The loaded ELF objects that stacks pass through. Each is logged when it is first met.
#pragma once
#include "cfi.h"
#include "object.h"
#include "stack.h"

struct module {
    struct entry entry;
    uint64_t id;  // hashes its path and headers
    uintptr_t bias;
    struct unwind_tables tables;
};

// Returns NULL for code that is in no object.
const struct module *module_at(struct unwinder *unwinder, uint32_t thread, uintptr_t pc);

// Asks the loader alone, and logs nothing.
bool object_at(uintptr_t pc, struct object *object);

// Reads the program's path, at the start.
void module_remember_program(void);
