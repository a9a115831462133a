// What the generated programs are made of. Every actor, a thread or a process, first takes
// what it is to hold, then meets the others, and then waits for good.
#include "scenes.h"
#include <sys/epoll.h>
#include <sys/file.h>

enum { MAX = 32 };

static struct stage {
    pthread_barrier_t all_hold;
    struct link {
        char before[24]; // so that a pointer to the link is none to its lock
        pthread_mutex_t mutex;
        pthread_rwlock_t rwlock;
        pthread_cond_t condvar;
        pthread_barrier_t barrier;
        sem_t semaphore;
        FILE *stream;
        int ends[2];
    } links[MAX];
    pthread_t thread[MAX];
    pid_t process[MAX];
} *stage, in_data;

static char bulk[4 << 20];

static inline void set_stage(struct stage *where, int actors) {
    pthread_barrierattr_t attributes;
    pthread_barrierattr_init(&attributes);
    pthread_barrierattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_barrier_init(&(stage = where)->all_hold, &attributes, actors);
}

static inline void enter(int actor) {
    char name[16];
    snprintf(name, sizeof name, "%d", actor);
    name_self(name);
    stage->thread[actor] = pthread_self();
    stage->process[actor] = getpid();
}

static inline void spawn(void *(*actor)(void *)) {
    if (!fork()) actor(NULL), _exit(0);
}

// Closes the ends of all links but those in the masks: bit n stands for link n.
static inline void keep_ends(unsigned waiting, unsigned holding) {
    for (int n = 0; n < MAX; n++) {
        int *ends = stage->links[n].ends;
        if (ends[0] && !(waiting >> n & 1)) close(ends[0]);
        if (ends[1] && !(holding >> n & 1)) close(ends[1]);
    }
}

static inline void meet(int actor) {
    pthread_barrier_wait(&stage->all_hold);
    if (actor == 0) ready();
}

// No wait may end. The compiler is not to know that, or it would drop the unlocks after it.
static inline void overrun(void) { raise(SIGKILL); }

static inline void reversed_pipe(int ends[2]) {
    int forward[2];
    check(pipe(forward));
    ends[0] = forward[1], ends[1] = forward[0];
}

static inline int lock_file(struct link *link) {
    char name[16];
    snprintf(name, sizeof name, "lock%d", (int)(link - stage->links));
    return check(open(name, O_RDWR | O_CREAT, 0600));
}

static inline void lock_range(struct link *link, int command, short type) {
    check(fcntl(lock_file(link), command, &(struct flock){.l_type = type, .l_start = 10, .l_len = 5}));
}

static inline struct timespec *much_later(void) {
    static __thread struct timespec later;
    later = after_ms(100000000);
    return &later;
}

static inline void in_handler(void (*handler)(int)) {
    static int used;
    int number = SIGRTMIN + __atomic_fetch_add(&used, 1, __ATOMIC_RELAXED);
    signal(number, handler);
    raise(number);
}

// Takes a read lock through a pointer, so that the code does not show it.
static int (*volatile read_unseen)(pthread_rwlock_t *) __attribute__((unused)) = pthread_rwlock_rdlock;

// Is told when the others have settled, and from then on never rests.
static inline void get_busy(pthread_mutex_t *mutex) {
    get(STDIN_FILENO);
    for (ready();; sched_yield()) pthread_mutex_lock(mutex), pthread_mutex_unlock(mutex);
}
