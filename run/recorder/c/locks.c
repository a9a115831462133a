#include "locks.h"

#include "log.h"
#include "threads.h"

struct lock *lock_blocks[LOCK_BLOCK];
uint32_t locks_disowned;
static uint32_t last_index;

// The table by address is split, so that threads which make locks all the time seldom meet.
static struct shard {
    _Alignas(64) latch latch;
    uint32_t count, mask, births;
    uint64_t deaths;
    struct lock **buckets;
    struct lock *spare;
} shards[64];

INLINE uint64_t hash(uintptr_t address) { return mix(0, address); }

static struct lock **bucket_of(struct shard *shard, uintptr_t address) {
    return &shard->buckets[hash(address) / LENGTH(shards) & shard->mask];
}

static bool grow(struct shard *shard) {
    size_t old_size = shard->buckets ? shard->mask + 1ul : 0, size = old_size ? 4 * old_size : PAGE / sizeof(void *);
    struct lock **old = shard->buckets, **buckets = pages_take(size * sizeof *buckets);
    if (!buckets) return false;
    shard->buckets = buckets;
    shard->mask = size - 1;
    for (size_t i = 0; i < old_size; i++)
        for (struct lock *lock = old[i], *next; lock; lock = next) {
            struct lock **bucket = bucket_of(shard, lock->address);
            next = lock->next;
            lock->next = *bucket;
            *bucket = lock;
        }
    if (old) pages_give_back(old, old_size * sizeof *old);
    return true;
}

// Returns the address's shard, latched and with room for one more.
static struct shard *enter(const void *address) {
    struct shard *shard = &shards[hash((uintptr_t)address) % LENGTH(shards)];
    if (!latch_take(&shard->latch)) return NULL;
    if (shard->count < shard->mask || grow(shard)) return shard;
    latch_drop(&shard->latch);
    return NULL;
}

static struct lock **link_to(struct shard *shard, const void *address) {
    struct lock **link = bucket_of(shard, (uintptr_t)address);
    while (*link && (*link)->address != (uintptr_t)address) link = &(*link)->next;
    return link;
}

static struct lock *new_record(struct shard *shard) {
    struct lock *lock = shard->spare;
    if (lock) {
        shard->spare = lock->next;
        return lock;
    }
    uint32_t index = increment(last_index);
    struct lock **block = &lock_blocks[index / LOCK_BLOCK];
    if (!load(*block)) {
        struct lock *pages = pages_take(LOCK_BLOCK * sizeof *pages);
        if (!pages) return NULL;
        if (!replace(*block, NULL, pages)) pages_give_back(pages, LOCK_BLOCK * sizeof *pages);
    }
    lock = &load(*block)[index % LOCK_BLOCK];
    lock->index = index;
    return lock;
}

static void bury(const struct thread *self, struct shard *shard, struct lock **link) {
    struct lock *lock = *link;
    if (peek(lock->logged))
        log_write(&(struct event){.kind = EVENT_DESTROY, .thread = self->number, .object = lock->address, .value = lock->serial}, NULL);
    store(lock->address, 0);
    *link = lock->next;
    lock->next = shard->spare;
    shard->spare = lock;
    shard->count--;
    shard->deaths++;
}

static struct lock *add(struct thread *self, struct shard *shard, const void *address) {
    struct lock *lock = new_record(shard), **bucket = bucket_of(shard, (uintptr_t)address);
    if (!lock) return NULL;
    lock->first_user = self;
    lock->only_user = self->number;
    lock->serial = ++shard->births;
    lock->hand_overs = 0;
    lock->logged = lock->disowned = false;
    lock->next = *bucket;
    store(lock->address, (uintptr_t)address);
    *bucket = lock;
    shard->count++;
    return lock;
}

OUT_OF_LINE struct lock *lock_enrol(struct thread *self, const void *address, uint32_t *tag) {
    struct shard *shard = enter(address);
    if (!shard) return NULL;
    struct lock **link = link_to(shard, address), *lock = *link;
    if (lock && tag && *tag != lock->index) {
        bury(self, shard, link);
        lock = NULL;
    }
    if (!lock) lock = add(self, shard, address);
    if (lock && tag) store(*tag, lock->index);
    latch_drop(&shard->latch);
    return lock;
}

struct lock *lock_find(const void *address) {
    struct shard *shard = enter(address);
    if (!shard) return NULL;
    struct lock *lock = *link_to(shard, address);
    latch_drop(&shard->latch);
    return lock;
}

void lock_forget(const struct thread *self, const void *address) {
    struct shard *shard = enter(address);
    if (!shard) return;
    struct lock **link = link_to(shard, address);
    if (*link) bury(self, shard, link);
    latch_drop(&shard->latch);
}

uint32_t locks_peak(void) { return peek(last_index); }

uint64_t locks_dead(void) {
    uint64_t deaths = 0;
    for (size_t i = 0; i < LENGTH(shards); i++) deaths += peek(shards[i].deaths);
    return deaths;
}

// A shard that another thread was changing is started afresh. Its locks keep their tags.
void locks_after_fork(void) {
    for (size_t i = 0; i < LENGTH(shards); i++)
        if (shards[i].latch) shards[i] = (struct shard){.births = shards[i].births + 1};
}
