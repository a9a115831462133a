#include "descriptors.h"

#include "kernel.h"
#include "outside.h"
#include "window.h"

// The types of files.
enum { TYPE = 0xf000, SOCKET = 0xc000, REGULAR = 0x8000, DEVICE = 0x2000 };

uint64_t descriptor_words[DESCRIPTOR_WORDS];

static uint32_t links;

void descriptors_note(enum link link) { __atomic_fetch_or(&links, link, __ATOMIC_RELAXED); }

// Returns what a descriptor's writer and reader have in common, or NULL. Both ends of a pipe have one inode.
static struct order *channel(struct thread_slot *self, int fd, uint32_t *type) {
    enum { FILES = 4096 };
    struct {
        uint64_t device, inode, links;
        uint32_t mode, rest[29];
    } status;
    if (!peek(checking) || system_call(SYS_fstat, fd, &status)) return NULL;
    *type = status.mode & TYPE;
    return *type == DEVICE ? NULL : order_of(self, status.inode % FILES, DESCRIPTOR);
}

// Standard output and error do not lead outside, or every log line would hide races.
void descriptor_sending(struct thread_slot *self, int fd) {
    enum { STDERR = 2 };
    uint32_t type = 0;
    struct order *order = channel(self, fd, &type);
    order_release(self, order);
    if (order && type != REGULAR && fd > STDERR) outside_tell();
}

void descriptor_received(struct thread_slot *self, int fd) {
    uint32_t type = 0;
    struct order *order = channel(self, fd, &type);
    order_acquire(self, order);
    if (order && type != REGULAR && peek(links) & (HAS_RING | (type == SOCKET ? CALLS_OUT : HAS_PARTNER))) outside_hear();
}
