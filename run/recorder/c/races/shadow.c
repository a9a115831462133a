// Atomic operations need no objects of their own. A load that finds the unordered store of a word learns from its
// thread, since the two may be atomic. lockspy decides later, from the source, whether that pair is a race.
//
// So the record of such a store must never be lost unseen. Reads do not displace writes, and a thread
// that displaces a write first learns from it.
#include "shadow.h"

#include "code.h"
#include "kernel.h"
#include "outside.h"
#include "report.h"
#include "window.h"

struct chunk *directory[CHUNKS];

// A chunk reserves no swap, or a fork could fail for lack of memory.
OUT_OF_LINE struct chunk *chunk_new(uintptr_t address) {
    enum { READ_WRITE = 3, PRIVATE_UNRESERVED = 0x4022 };
    struct chunk *chunk = (void *)system_call(SYS_mmap, 0, sizeof *chunk, READ_WRITE, PRIVATE_UNRESERVED, -1);
    if ((long)chunk < 0) {
        BUSY(self) window_stop(GAP_RESOURCES);
        return NULL;
    }
    kernel(ADVISE_NO_DUMP, chunk, sizeof *chunk);
    if (!replace(directory[(address >> CHUNK_BITS) % CHUNKS], NULL, chunk)) pages_give_back(chunk, sizeof *chunk);
    return chunk_if_any(address);
}

void shadow_attach(struct thread_slot *slot) {
    slot->directory = directory;
    for (unsigned kind = 0; kind < LENGTH(slot->masks); kind++)
        for (unsigned offset = 0, size = 1 << kind % 4; offset < 8; offset++) {
            uint64_t bytes = ((1 << size) - 1) << offset;
            slot->masks[kind][offset] = bytes > BYTES ? ACROSS_GRANULES | NO_STAMP : -1ul << 32 | NO_STAMP | bytes << kind / 4 * WRITES_AT;
        }
}

INLINE bool is_ordered(const struct thread_slot *self, uint64_t cell) { return cell_epoch(cell) <= self->clock[context_owners[cell_context(cell)].slot]; }
INLINE bool is_current(const struct thread_slot *self, uint64_t word) { return word >> 32 == (uint32_t)self->now; }
INLINE bool may_be_atomic(uint8_t manner) { return manner > PLAIN && manner < LIBRARY; }
INLINE bool may_release(uint64_t cell) { return cell & WRITTEN && (cell & MERGED || may_be_atomic(context_owners[cell_context(cell)].manner)); }

static OUT_OF_LINE void learn_from(struct thread_slot *self, uint64_t cell) {
    clock_learn(self, slots[context_owners[cell_context(cell)].slot], cell_epoch(cell));
}

INLINE uint64_t cell_for(struct thread_slot *self, struct access *access, unsigned bytes) {
    uint32_t context = context_of(self, access);
    return context ? self->now << 32 | context << CONTEXT_AT | (access->writes ? WRITTEN : 0) | bytes : 0;
}

INLINE bool is_same_access(uint64_t cell, uint64_t other) { return !((cell ^ other) & ~(uint64_t)(BYTES | MERGED)); }

static OUT_OF_LINE void conflict(struct thread_slot *self, struct access *access, struct granule *granule, uintptr_t address, unsigned bytes, uint64_t cell) {
    uint8_t earlier = context_owners[cell_context(cell)].manner;
    bool is_locked = access->manner == LOCKED || access->manner == EXCHANGE;
    bool in_lock = peek(granule->filter) >> EXCHANGED_AT & bytes & cell || access->manner == EXCHANGE;
    if (!is_locked || (earlier != LOCKED && earlier != EXCHANGE)) report_pair(self, access, address + __builtin_ctz(bytes & cell), cell, in_lock);
    if (may_release(cell) && (is_locked || (!access->writes && may_be_atomic(access->manner)))) learn_from(self, cell);
}

// Learns from the unordered writes of some bytes.
static OUT_OF_LINE void learn_from_writes(struct thread_slot *self, const struct granule *granule, unsigned bytes) {
    for (int i = 0; i < 2; i++) {
        uint64_t cell = peek(granule->cells[i]);
        if (cell & bytes && cell & WRITTEN && !is_ordered(self, cell)) learn_from(self, cell);
    }
}

// Returns the cell for a read that has no better: one of this epoch to merge into, else any read.
static OUT_OF_LINE int evict_for_read(struct thread_slot *self, const uint64_t *cells, uint64_t *cell) {
    for (int i = 2; i >= 0; i--)
        if (!(cells[i] & WRITTEN) && !is_current(self, cells[i]) && is_ordered(self, cells[i])) return i;
    for (int i = 2; i >= 0; i--)
        if (!(cells[i] & WRITTEN) && is_current(self, cells[i])) return *cell = cells[i] | (*cell & BYTES) | MERGED, i;
    return cells[1] & WRITTEN || self->checks % 2 ? 2 : 1;
}

// This fails if a write has come in between, which the next read must see.
INLINE void cover(struct granule *granule, uint64_t filter, uint32_t stamp, unsigned bytes) {
    replace(granule->filter, filter, (filter >> 32 == stamp ? filter : (uint64_t)stamp << 32 | (uint32_t)(filter & ~COVERED)) | bytes);
}

INLINE void check_read(struct thread_slot *self, struct access *access, struct granule *granule, uintptr_t address, unsigned bytes, uint64_t filter) {
    uint64_t cells[3] = {load(granule->cells[0]), load(granule->cells[1]), load(granule->cells[2])};
    if (unlikely(!(cells[0] | cells[2])) && code_is_constant(address)) return store(granule->filter, CONSTANT);
    unsigned written = 0, known = 0;
#pragma GCC unroll 2
    for (int i = 0; i < 2; i++) {
        if (!(cells[i] & WRITTEN)) continue;
        written |= cells[i];
        if (cells[i] & bytes && unlikely(!is_ordered(self, cells[i]))) conflict(self, access, granule, address, bytes, cells[i]);
    }
    // Whoever displaced the write of these bytes came after it.
    if (unlikely(filter & LOSSY) && bytes & ~written && may_be_atomic(access->manner)) learn_from_writes(self, granule, BYTES);

    bool shared = false;
#pragma GCC unroll 3
    for (int i = 0; i < 3; i++)
        if (is_current(self, cells[i])) known |= cells[i];
        else shared |= cells[i] >> 32 == filter >> 32 && !(cells[i] & WRITTEN);
    if (bytes & ~known) {
        uint64_t cell = cell_for(self, access, bytes);
        int at = -1;
#pragma GCC unroll 3
        for (int i = 0; i < 3; i++)
            if (is_same_access(cell, cells[i])) cell |= cells[at = i];
#pragma GCC unroll 3
        for (int i = 2; i >= 0; i--)
            if (at < 0 && !(cells[i] & (WRITTEN | (BYTES & ~bytes))) && is_ordered(self, cells[i])) at = i;
        if (at < 0 && !cells[1]) at = 1;
        if (unlikely(at < 0)) at = evict_for_read(self, cells, &cell);
        if (at == 2) store(granule->cells[2], cell);
        else replace(granule->cells[at], cells[at], cell);
        if (self->lock_stamp != NO_STAMP && !is_current(self, filter)) return cover(granule, filter, self->lock_stamp >> 32, bytes);
        // Most words are read only once in an epoch, so the filter is taken at the second read.
        if (filter >> 32 && !is_current(self, filter)) return;
    } else if (shared && !is_current(self, filter) && self->checks % 32) {
        return;  // threads that read at once would take the filter from one another all the time
    }
    cover(granule, filter, self->now, bytes);
}

// Returns the cell for a write when both are taken, or -1 if the thread has learnt something and is to start again.
static OUT_OF_LINE int displace(struct thread_slot *self, struct granule *granule, const uint64_t *left, uint64_t *cell, uint64_t *marks) {
    for (int i = 1; i >= 0; i--) {
        if (left[i] & WRITTEN) continue;
        if (!(left[2] & BYTES)) store(granule->cells[2], left[i]);
        return i;
    }
    for (int i = 1; i >= 0; i--)
        if (is_current(self, left[i])) return *cell = left[i] | (*cell & BYTES) | MERGED, i;
    for (int i = 1; i >= 0; i--)
        if (is_ordered(self, left[i]) || !may_release(left[i])) return *marks |= may_release(left[i]) ? LOSSY : 0, i;
    learn_from(self, left[1]);
    return -1;
}

INLINE bool try_write(struct thread_slot *self, struct access *access, struct granule *granule, uintptr_t address, unsigned bytes, uint64_t *marks) {
    bool is_locked = access->manner == LOCKED || access->manner == EXCHANGE;
    uint64_t cells[3] = {load(granule->cells[0]), load(granule->cells[1]), load(granule->cells[2])}, left[3];
#pragma GCC unroll 3
    for (int i = 0; i < 3; i++) {
        left[i] = cells[i] & ~(uint64_t)bytes;
        if (cells[i] & bytes && unlikely(!is_ordered(self, cells[i]))) {
            conflict(self, access, granule, address, bytes, cells[i]);
            // A reader may yet see the value of either.
            if (access->inconclusive || (may_release(cells[i]) && may_be_atomic(access->manner) && !is_locked)) left[i] = cells[i];
        }
        if (!(left[i] & BYTES)) left[i] = 0;
    }
    uint64_t cell = cell_for(self, access, bytes);
    int at = is_same_access(cell, left[0]) ? 0 : is_same_access(cell, left[1]) ? 1 : !left[0] ? 0 : !left[1] ? 1 : -1;
    if (left[2] != cells[2]) store(granule->cells[2], left[2]);
    if (likely(at >= 0)) cell |= left[at];
    else if ((at = displace(self, granule, left, &cell, marks)) < 0) return false;

    // Two threads that write different bytes, or both atomically, must not take one cell at once.
    uint64_t old = cells[at], other = cells[!at];
    bool is_alone = !is_locked && (bytes == BYTES || (old & WRITTEN && context_owners[cell_context(old)].slot == self->number));
    if (is_alone) store(granule->cells[at], cell);
    else if (!replace(granule->cells[at], old, cell)) return false;
    if (left[!at] == other) return true;
    if (is_alone && (bytes == BYTES || left[!at])) store(granule->cells[!at], left[!at]);
    else replace(granule->cells[!at], other, left[!at]);
    return true;
}

INLINE void check_write(struct thread_slot *self, struct access *access, struct granule *granule, uintptr_t address, unsigned bytes, uint64_t filter) {
    uint64_t marks = filter & (LOSSY | BYTES << EXCHANGED_AT), covered = bytes | bytes << WRITES_AT;
    if (!may_be_atomic(access->manner)) marks &= bytes == BYTES ? 0 : ~(bytes << EXCHANGED_AT);
    while (unlikely(!try_write(self, access, granule, address, bytes, &marks))) continue;
    // The stamp covers nothing. It is there so that each locked write leaves another filter, for cover to notice.
    if (unlikely(access->manner == LOCKED || access->manner == EXCHANGE))
        return store(granule->filter, self->now << 32 | marks | (access->manner == EXCHANGE ? bytes << EXCHANGED_AT : 0));
    uint64_t fresh = self->now << 32 | marks | (access->inconclusive ? 0 : covered);
    if (bytes == BYTES || !is_current(self, filter) || !replace(granule->filter, filter, fresh | (filter & COVERED))) store(granule->filter, fresh);
}

INLINE void check_granule(struct thread_slot *self, struct access *access, uintptr_t address, unsigned bytes) {
    struct chunk *chunk = chunk_of(address);
    if (unlikely(!chunk)) return;
    struct granule *granule = granule_in(chunk, address);
    uint64_t filter = load(granule->filter);
    if (access->writes) {
        if (!is_current(self, filter) || bytes << WRITES_AT & ~filter || access->manner == LOCKED || access->manner == EXCHANGE)
            check_write(self, access, granule, address, bytes, filter);
    } else if (!(filter & CONSTANT) && (!is_current(self, filter) || bytes & ~filter)) {
        check_read(self, access, granule, address, bytes, filter);
    }
}

INLINE void check_bytes(struct thread_slot *self, struct access *access, uintptr_t address, size_t size) {
    for (size_t offset = address % 8, part; size; address += part, size -= part, offset = 0) {
        part = size < 8 - offset ? size : 8 - offset;
        check_granule(self, access, address - offset, ((1 << part) - 1) << offset);
    }
}

INLINE void prepare(struct thread_slot *self) {
    if (unlikely(++self->checks % 256 == 0)) window_review(self);
    if (unlikely(peek(self->must_sync))) clock_sync(self);
}

static OUT_OF_LINE void end_locked(struct thread_slot *self, size_t size) {
    uintptr_t address = self->scratch.locked_address;
    struct chunk *chunk = chunk_if_any(address);
    if (chunk) learn_from_writes(self, granule_in(chunk, address), size < 8 ? ((1 << size) - 1) << address % 8 & BYTES : BYTES);
    if (is_shared(address)) outside_hear();
    clock_tick(self);
}

// A word in a shared mapping may be a flag that someone outside reads or sets. So no filter may spare its next access the check.
static OUT_OF_LINE void end_shared(const struct access *access, uintptr_t address) {
    struct chunk *chunk = chunk_if_any(address);
    if (chunk) __atomic_fetch_and(&granule_in(chunk, address)->filter, ~(uint64_t)COVERED, __ATOMIC_RELAXED);
    if (access->writes) outside_tell();
    else outside_hear();
}

static OUT_OF_LINE void check_in_full(uintptr_t address, const uint8_t *site, uintptr_t sp, uintptr_t fp) {
    uint8_t description = site[3];
    struct access access = {site, sp, fp, description >> MANNER_AT, description & WRITES, false, 0};
    size_t size = 1 << (description & SIZE_SHIFT);
    BUSY(self) {
        prepare(self);
        if (unlikely(access.manner >= LOCKED)) {
            if (!access.writes) {
                end_locked(self, size);
                continue;
            }
            self->scratch.locked_address = address;
        }
        check_bytes(self, &access, address, size);
        if (is_shared(address) && may_be_atomic(access.manner)) end_shared(&access, address);
    }
}

// Many accesses are a first read in their epoch, and only take the place of an earlier one. This is
// check_read for that case. It changes one word, so a signal may come at any point.
INLINE bool renew_read(struct thread_slot *self, uintptr_t address, const uint8_t *site) {
    unsigned description = site[3], bytes = (0xff0f0301 >> 8 * (description & 3) & BYTES) << address % 8;
    struct chunk *chunk = chunk_if_any(address);
    if (description & (WRITES | 4) || description >= LOCKED << MANNER_AT || bytes > BYTES || !chunk || peek(self->must_sync) || self->lock_stamp != NO_STAMP) return false;
    struct granule *granule = granule_in(chunk, address);
    uint64_t filter = load(granule->filter), last = load(granule->cells[2]);
    if (!(filter >> 32) || filter & LOSSY || is_current(self, filter) || is_current(self, last) || (uint8_t)last & ~bytes || !is_ordered(self, last)) return false;
#pragma GCC unroll 2
    for (int i = 0; i < 2; i++) {
        uint64_t cell = load(granule->cells[i]);
        if (cell & bytes && !is_ordered(self, cell)) return false;
    }
    uint64_t context = self->callers ? context_recall(self, context_key(self, self->callers, site)) : 0;
    if (context) store(granule->cells[2], self->now << 32 | context << CONTEXT_AT | bytes);
    return context;
}

void shadow_check(uintptr_t address, const uint8_t *site, uintptr_t sp, uintptr_t fp) {
    if (peek(checking) && (is_shared(address) || !renew_read(current(), address, site))) check_in_full(address, site, sp, fp);
}

void shadow_check_range(struct access *access, uintptr_t address, size_t size) {
    if (peek(checking)) BUSY(self) {
        prepare(self);
        check_bytes(self, access, address, size);
    }
}

// A movs or a stos, which is checked before it runs. A count that no memory could satisfy is left to fault.
void shadow_check_string_op(struct saved *saved) {
    enum { READS = WRITES, REPEATED = 1 << MANNER_AT, BACKWARDS = 1 << 10, MOST = 1 << 28 };
    const uint8_t *site = (const uint8_t *)saved->above[0];
    uintptr_t count = site[3] & REPEATED ? saved->rcx : 1, size = count << (site[3] & SIZE_SHIFT);
    if (count > MOST || saved->flags & BACKWARDS) return;
    struct access access = {site, (uintptr_t)&saved->above[2] + RED_ZONE, *(uintptr_t *)__builtin_frame_address(0), PLAIN, false, false, 0};
    if (site[3] & READS) shadow_check_range(&access, saved->rsi, size);
    access.writes = true;
    shadow_check_range(&access, saved->rdi, size);
}

// It writes only to granules that are in use, so that untouched pages of the shadow take no memory.
static void clear_granules(struct granule *granule, const struct granule *end) {
    for (; granule < end; granule++)
        if (granule->filter | granule->cells[0] | granule->cells[1] | granule->cells[2]) granule->filter = granule->cells[0] = granule->cells[1] = granule->cells[2] = 0;
}

void shadow_clear(uintptr_t address, size_t size) {
    enum { DISCARD = 4, WORTH_DISCARDING = 64 * PAGE / sizeof(struct granule) };
    for (uintptr_t end = address + size, stop; address < end; address = stop) {
        stop = (address | ((1 << CHUNK_BITS) - 1)) + 1;
        if (stop > end) stop = end;
        struct chunk *chunk = chunk_if_any(address);
        if (!chunk) continue;
        struct granule *first = granule_in(chunk, address), *last = granule_in(chunk, stop - 1) + 1;
        if (last - first >= WORTH_DISCARDING) {
            struct granule *from = (void *)(((uintptr_t)first + PAGE - 1) & -PAGE), *to = (void *)((uintptr_t)last & -PAGE);
            system_call(SYS_madvise, from, (to - from) * sizeof *from, DISCARD);
            clear_granules(first, from);
            first = to;
        }
        clear_granules(first, last);
    }
}
