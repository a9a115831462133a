// What the loader tells of an ELF object.
#pragma once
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
