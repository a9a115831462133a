#include "locks.h"

#include "calls.h"
#include "log.h"
#include "threads.h"

struct lock *lock_blocks[LOCK_BLOCK];
uint32_t locks_disowned;

// The table by address is split, so that threads which make locks all the time seldom meet. The locks of
// one page have neighbouring buckets, so a program that sweeps over them sweeps over those too.
static struct shard {
    _Alignas(64) latch latch;
    uint32_t count, mask, births;
    uint32_t spare;  // the first dead record
    uint64_t deaths;
    uint32_t *buckets;
} shards[64];

// Serials go into keys unhashed, so they are spread out.
enum { SERIAL_STEP = 0x61c88647 };

INLINE struct lock *record(uint32_t index) { return &lock_blocks[index / LOCK_BLOCK][index % LOCK_BLOCK]; }

INLINE uint64_t hash_of_page(uintptr_t address) { return address / PAGE * GOLDEN; }

INLINE uint32_t *bucket_of(struct shard *shard, uintptr_t address) {
    enum { LOCK_SIZE = 32 };
    return &shard->buckets[((hash_of_page(address) >> 28) + address / LOCK_SIZE) & shard->mask];
}

INLINE void insert(struct shard *shard, struct lock *lock, uintptr_t address) {
    uint32_t *bucket = bucket_of(shard, address);
    lock->next = *bucket;
    *bucket = lock->index;
}

static OUT_OF_LINE bool grow(struct shard *shard) {
    size_t old_size = shard->buckets ? shard->mask + 1ul : 0, size = old_size ? 4 * old_size : PAGE / sizeof *shard->buckets;
    uint32_t *old = shard->buckets, *buckets = pages_take(size * sizeof *buckets);
    if (!buckets) return false;
    shard->buckets = buckets;
    shard->mask = size - 1;
    for (size_t i = 0; i < old_size; i++)
        for (uint32_t index = old[i], next; index; index = next) {
            next = record(index)->next;
            insert(shard, record(index), record(index)->address);
        }
    if (old) pages_give_back(old, old_size * sizeof *old);
    return true;
}

INLINE struct shard *shard_of(uintptr_t address) { return &shards[part_of(hash_of_page(address), LENGTH(shards))]; }

// Returns the address's shard, latched and with room for one more.
INLINE struct shard *enter(const void *address) {
    struct shard *shard = shard_of((uintptr_t)address);
    if (!latch_take(&shard->latch)) return NULL;
    if (likely(shard->count < shard->mask) || grow(shard)) return shard;
    latch_drop(&shard->latch);
    return NULL;
}

INLINE uint32_t *link_to(struct shard *shard, const void *address) {
    uint32_t *link = bucket_of(shard, (uintptr_t)address);
    while (*link && record(*link)->address != (uintptr_t)address) link = &record(*link)->next;
    return link;
}

// A thread takes records in batches, so they lie in the order in which it first used their locks.
// The first batch is left out, since index 0 stands for none.
static OUT_OF_LINE struct lock *new_record(struct thread *self) {
    enum { BATCH = PAGE / sizeof(struct lock), BLOCK_SIZE = LOCK_BLOCK * sizeof(struct lock) };
    static uint32_t batches;
    uint32_t index = self->locks.next_record % BATCH ? self->locks.next_record : increment(batches) * BATCH;
    struct lock **block = &lock_blocks[index / LOCK_BLOCK];
    if (!load(*block)) {
        struct lock *pages = pages_take(BLOCK_SIZE);
        if (!pages) return NULL;
        if (block != lock_blocks) kernel(ADVISE_HUGE_PAGES, pages, BLOCK_SIZE);
        if (!replace(*block, NULL, pages)) pages_give_back(pages, BLOCK_SIZE);
    }
    self->locks.next_record = index + 1;
    record(index)->index = index;
    return record(index);
}

INLINE void bury(const struct thread *self, struct shard *shard, uint32_t *link) {
    struct lock *lock = record(*link);
    if (peek(lock->logged))
        log_write(&(struct event){.kind = EVENT_DESTROY, .thread = self->number, .object = lock->address, .value = lock->serial}, NULL);
    store(lock->address, 0);
    *link = lock->next;
    lock->next = shard->spare;
    shard->spare = lock->index;
    shard->count--;
    shard->deaths++;
}

INLINE struct lock *add(struct thread *self, struct shard *shard, const void *address) {
    struct lock *lock = shard->spare ? record(shard->spare) : new_record(self);
    if (!lock) return NULL;
    shard->spare = lock->next;
    lock->first_user = self->place;
    lock->only_user = self->place ? self->number : SEVERAL;
    lock->serial = shard->births += SERIAL_STEP;
    lock->hand_overs = 0;
    lock->logged = lock->disowned = false;
    store(lock->address, (uintptr_t)address);
    insert(shard, lock, (uintptr_t)address);
    shard->count++;
    return self->locks.newborn = lock;
}

OUT_OF_LINE struct lock *lock_enrol(struct thread *self, const void *address, uint32_t *tag) {
    struct shard *shard = enter(address);
    if (!shard) return NULL;
    uint32_t *link = link_to(shard, address), index = *link;
    if (index && tag && *tag != index) {
        bury(self, shard, link);
        index = 0;
    }
    struct lock *lock = index ? record(index) : add(self, shard, address);
    if (lock && tag) store(*tag, lock->index);
    latch_drop(&shard->latch);
    return lock;
}

struct lock *lock_find(const void *address) {
    struct shard *shard = enter(address);
    if (!shard) return NULL;
    uint32_t index = *link_to(shard, address);
    latch_drop(&shard->latch);
    return index ? record(index) : NULL;
}

// Buries the lock at an address, or with a serial, only that one.
static OUT_OF_LINE void forget(const struct thread *self, const void *address, const uint32_t *serial) {
    struct shard *shard = enter(address);
    if (!shard) return;
    uint32_t *link = link_to(shard, address);
    if (*link && (!serial || record(*link)->serial == *serial)) bury(self, shard, link);
    latch_drop(&shard->latch);
}

void lock_forget(const struct thread *self, const void *address) { forget(self, address, NULL); }

void lock_retire(struct thread *self, const void *address, uint32_t *tag) {
    struct lock *lock = lock_tagged(address, peek(*tag));
    if (!lock || lock != self->locks.asked_once || peek(lock->logged)) return lock_forget(self, address);
    struct retired *retired = &self->locks.retired;
    if (retired->address) forget(self, (void *)retired->address, &retired->serial);
    *retired = (struct retired){(uintptr_t)address, lock->serial};
    store(*tag, 0);
}

bool lock_revive(struct thread *self, struct lock *lock, const struct claim *claim, uint32_t *tag) {
    struct shard *shard = shard_of(claim->address);
    if (!latch_take(&shard->latch)) return false;
    bool is_alike = lock_is_alive(lock, claim) && peek(lock->only_user) == self->number && !peek(lock->hand_overs);
    if (likely(is_alike)) {
        store(*tag, lock->index);
        if (self->locks.retired.address == claim->address) self->locks.retired.address = 0;
    }
    latch_drop(&shard->latch);
    return is_alike;
}

struct census locks_census(void) {
    struct census census = {0};
    for (size_t i = 0; i < LENGTH(shards); i++) census.alive += peek(shards[i].count), census.dead += peek(shards[i].deaths);
    return census;
}

// A shard that another thread was changing is started afresh. Its locks keep their tags.
void locks_after_fork(void) {
    for (size_t i = 0; i < LENGTH(shards); i++)
        if (shards[i].latch) shards[i] = (struct shard){.births = shards[i].births + SERIAL_STEP};
}
