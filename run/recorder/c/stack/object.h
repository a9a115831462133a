// What the loader tells of an ELF object.
#pragma once
#include <stdbool.h>
#include <stdint.h>

struct segment {
    uint32_t type, flags;
    uint64_t offset, address, physical_address, file_size, size, align;
};

// The start of struct dl_phdr_info, and as far as name of struct link_map.
struct object {
    uintptr_t bias;
    const char *name;
    const struct segment *segments;
    uint16_t segment_count;
};

enum { PT_LOAD = 1, PT_DYNAMIC = 2 };
enum { DT_HASH = 4, DT_STRTAB = 5, DT_SYMTAB = 6, DT_RELA = 7, DT_RELASZ = 8, DT_STRSZ = 10, DT_RELACOUNT = 0x6ffffff9 };

// Whether a segment of this type has the address.
static inline bool object_covers(const struct object *object, uint32_t type, uintptr_t address) {
    for (const struct segment *s = object->segments; s < object->segments + object->segment_count; s++)
        if (s->type == type && address - object->bias - s->address < s->size) return true;
    return false;
}

// Returns an entry of the dynamic section, or 0.
static inline uintptr_t object_entry(const struct object *object, uintptr_t tag) {
    for (const struct segment *s = object->segments; s < object->segments + object->segment_count; s++)
        for (const uintptr_t *entry = (void *)(object->bias + s->address); s->type == PT_DYNAMIC && *entry; entry += 2)
            if (*entry == tag) return entry[1];
    return 0;
}

// The same for an address, to which only glibc has added the bias.
static inline const void *object_table(const struct object *object, uintptr_t tag) {
    uintptr_t address = object_entry(object, tag);
    return (const void *)(address < object->bias ? address + object->bias : address);
}
