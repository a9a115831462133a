// The order that passes through descriptors: what is received from one comes after what was sent to it.
#pragma once
#include "slot.h"

// What a process has done that links its descriptors with one another.
enum link {
    CALLS_OUT = 1,    // a server could answer on one socket what it was told on another
    HAS_PARTNER = 2,  // a parent, child or sharer of memory could answer on one pipe what it was told on another
    HAS_RING = 4,     // io_uring could write to any descriptor
};

void descriptors_note(enum link link);

void descriptor_sending(struct thread_slot *self, int fd);
void descriptor_received(struct thread_slot *self, int fd);

// To use a descriptor counts as reading its word, and to close it as writing that, for its number may be another's at once.
enum { DESCRIPTOR_WORDS = 1 << 16 };
extern uint64_t descriptor_words[DESCRIPTOR_WORDS];
