#include "outside.h"

// A free place has no end.
static struct range {
    uintptr_t start, end;
} mappings[256];

uint32_t shared_count;
static uint32_t guard;

// Once the list is full its last range grows to cover the rest, which can only hide a race.
void shared_add(uintptr_t start, size_t size) {
    guard_take(&guard);
    uint32_t i = 0;
    while (i + 1 < LENGTH(mappings) && mappings[i].end) i++;
    struct range *range = &mappings[i];
    if (!range->end || start < range->start) store(range->start, start);
    if (start + size > range->end) store(range->end, start + size);
    if (i >= shared_count) store(shared_count, i + 1);
    guard_drop(&guard);
}

// A mapping of which a part is left stays in the list whole.
void shared_remove(uintptr_t start, size_t size) {
    if (!peek(shared_count)) return;
    guard_take(&guard);
    for (uint32_t i = 0; i < shared_count; i++)
        if (start <= mappings[i].start && mappings[i].end <= ((start + size + PAGE - 1) & -PAGE)) store(mappings[i].end, 0);
    while (shared_count && !mappings[shared_count - 1].end) store(shared_count, shared_count - 1);
    guard_drop(&guard);
}

OUT_OF_LINE bool shared_search(uintptr_t address) {
    for (uint32_t i = 0; i < peek(shared_count); i++)
        if (address < load(mappings[i].end) && address >= peek(mappings[i].start)) return true;
    return false;
}
