// The copies of the modules' code, which lockspy makes, and the routes from original addresses into them.
#pragma once
#include "../stack/module.h"
#include "slot.h"

// These two are explained in races/translate/image.go.
struct image {
    uint64_t size, checked, unchecked, code_size, places, place_count, start, end, fixed[6][2];
};

struct place {
    uint32_t original, copied;
    uint8_t verbatim, length, is_call, spare;
};

// A module. Its copy follows on the next page, and lockspy reads the first two fields.
struct code {
    uintptr_t bias;
    const struct image *image;  // NULL if it has no copy
    uintptr_t start, end;       // of the original. They are equal once that is gone
    const struct module *module;
    struct code *next;
};

extern struct code *modules;

// Where lockspy answers, in the log. recorder/races.go has the same.
struct desk {
    uint32_t sampling, answered;
    char folder[1016];
    struct answer {
        uint64_t module;
        char name[120];  // empty if there is to be no copy
    } answers[4096];
};

// Returns the module with original code at an address, or NULL. code_load also asks lockspy for one that is new.
struct code *code_at(uintptr_t pc);
struct code *code_load(struct thread_slot *self, uintptr_t pc);

// Returns the module that has an address in its copy, or NULL.
const struct code *code_copied_to(uintptr_t address);

// Maps the copy with or without its checks.
bool code_show(struct code *code, bool checks);

INLINE bool code_is_checked(const struct code *code) { return code && code->image && code->image->checked != code->image->unchecked; }
INLINE uintptr_t code_copy(const struct code *code) { return (uintptr_t)code + PAGE; }

// Whether an address is in code whose accesses hooks stand in for.
bool code_is_library(uintptr_t pc);

bool code_is_constant(uintptr_t address);

// Returns the place of the instruction that starts at an original address, or NULL.
const struct place *code_place(const struct code *code, uintptr_t pc);

// Returns the place to which an address in the copy belongs, or NULL in the stubs.
const struct place *code_place_of_copy(const struct code *code, uintptr_t address);

// Returns the copy of an original address, or 0.
uintptr_t code_translate(struct thread_slot *self, uintptr_t pc);

// Drops the copies of code that is being unmapped or changed, and returns whether there were any.
bool code_retire(uintptr_t start, size_t size);

// stubs.S walks these, by the low 16 bits of an address.
extern struct route *routes[1 << 16];
void route_add(struct thread_slot *self, uintptr_t from, uintptr_t to);
void route_find(struct saved *saved);
void route_drop(uintptr_t start, uintptr_t end);

// The thread goes on in the copy, or in the original.
void enter_copy(void);
extern void (*volatile leave_copy)(void);

// The thread is back in translated code.
void native_end(struct thread_slot *self);
