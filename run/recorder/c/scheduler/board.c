#include "board.h"

#include "../calls.h"
#include "../log.h"
#include "../name.h"

// recorder/board.go has the same layout.
struct seat {
    uint32_t answer;  // 0 or ASLEEP until it is given; with FREE if the thread is not to ask again
    uint32_t next;
    int32_t pid, tid;
    uint32_t run, process;
    struct request request;
    char name[NAME_SIZE];
    uintptr_t handle;
    void *(*routine)(void *);
    void *argument;
    uint64_t padding[3];
};
enum { SEATS = 7839, FREE = 0x100, ASLEEP = 0x200 };

static struct board {
    uint32_t bell, listening;
    uint32_t asked;  // the number of the seat that has asked last, whose next leads to the others
    uint32_t seats_taken, run, detailed, yields;
    uint32_t kept;  // the run is to stay as it is
    struct server server;
    _Alignas(64) struct clocks clocks;
    _Alignas(128) struct points points;
    struct seat seats[SEATS];
} *board;

static uint32_t run, process;  // the latter is the number of its first seat
static unsigned exit_key;

static __thread struct {
    struct seat *seat;
    struct unwinder *unwinder;
    bool asking, free, interrupted;
    unsigned exit_rounds;
} self;

struct extra extra;

FROM_LIBC int pthread_setcancelstate(int state, int *old);
FROM_LIBC int raise(int signal);

void extra_resolve(void) {
    static uint32_t started;
    if (!replace(started, 0, 1)) return;
#define RESOLVE(name, ...) extra.name = dlsym(AFTER_THIS_LIBRARY, #name);
    EXTRA_FUNCTIONS(RESOLVE)
}

uint32_t seat_own(void) { return self.seat ? seat_number(self.seat) : 0; }

uint32_t seat_number(const struct seat *seat) { return seat - board->seats + 1; }

struct seat *seat_take(void *(*routine)(void *), void *argument) {
    uint32_t number = increment(board->seats_taken);
    if (number > SEATS) return NULL;
    struct seat *seat = &board->seats[number - 1];
    *seat = (struct seat){.run = run, .process = process ?: number, .routine = routine, .argument = argument};
    return seat;
}

void seat_set_apart(struct seat *seat) { seat->process = seat_number(seat); }

static void seat_occupy(struct seat *seat) {
    self.free = !(self.seat = seat);
    if (!seat) return;
    seat->pid = kernel(GET_PID);
    seat->tid = kernel(GET_TID);
    seat->handle = pthread_self();
    self.asking = true;  // it may allocate
    pthread_setspecific(exit_key, seat);
    self.asking = false;
}

// Its tail call keeps it off the thread's stack.
void *seat_run(void *taken) {
    struct seat *seat = taken;
    void *(*routine)(void *) = seat->routine, *argument = seat->argument;
    seat_occupy(seat);
    points_admit_thread();
    ask_at((struct request){.op = START}, (struct registers){0});
    return routine(argument);
}

bool is_steered(void) {
    if (!process || self.asking || self.free || peek(board->run) != run) return false;
    if (!self.seat) seat_occupy(seat_take(NULL, NULL));  // libc has started this thread, not the program
    return !self.free;
}

bool was_interrupted(void) { return __atomic_exchange_n(&self.interrupted, false, __ATOMIC_RELAXED); }

static uint32_t park(struct seat *seat) {
    enum { SIGKILL = 9 };
    // Only a sleeper can tell that a signal has interrupted it.
    bool is_interruptible = seat->request.op == NAP || seat->request.op == TAKE || seat->request.op == WAKE;
    for (uint32_t i = 0; !is_interruptible && i < peek(board->yields) && !peek(seat->answer); i++) kernel(YIELD);
    replace(seat->answer, 0, ASLEEP);
    while (load(seat->answer) == ASLEEP) {
        long result = kernel(PARK, &seat->answer, ASLEEP, (&(struct timespec){1, 0}));
        if (result == -EINTR) self.interrupted = true;
        // Once lockspy has gone nobody will answer, and libc cannot take over a wait that it does not know of.
        if ((!log_is_read() || peek(board->run) != run) && !peek(board->kept)) raise(SIGKILL);
    }
    return load(seat->answer);
}

static bool is_cancellable(void) {
    enum { ENABLED, DISABLED };
    int state;
    pthread_setcancelstate(DISABLED, &state);
    pthread_setcancelstate(state, NULL);
    return state == ENABLED;
}

enum answer ask_at(struct request request, struct registers caller) {
    if (!is_steered()) return UNSTEERED;
    struct seat *seat = self.seat;
    self.asking = true;
    if (request.flags & CANCELLABLE && !is_cancellable()) request.flags &= ~CANCELLABLE;
    if (board->detailed) {
        name_read(seat->name);
        if (caller.pc && (self.unwinder || (self.unwinder = pages_take(sizeof *self.unwinder))))
            request.stack = stack_identify(self.unwinder, seat_number(seat), caller);
    }
    seat->request = request;
    seat->answer = 0;
    do seat->next = peek(board->asked);
    while (!replace(board->asked, seat->next, seat_number(seat)));
    __atomic_add_fetch(&board->bell, 1, __ATOMIC_SEQ_CST);
    if (__atomic_load_n(&board->listening, __ATOMIC_SEQ_CST)) kernel(UNPARK, &board->bell);
    uint32_t answer = park(seat);
    self.free = answer & FREE;
    self.asking = false;
    return (uint8_t)answer;
}

// The program's own destructors may lock, so this one waits for their last round.
static void at_thread_exit(void *seat) {
    enum { DESTRUCTOR_ROUNDS = 4 };
    if (++self.exit_rounds < DESTRUCTOR_ROUNDS - 1) return (void)pthread_setspecific(exit_key, seat);
    self.asking = false;  // it may have been cancelled while it was parked
    ask_at((struct request){.op = END}, (struct registers){0});
    self.free = true;
}

__attribute__((destructor)) static void at_process_exit(void) { ask(.op = EXIT); }

// The thread parks where it has crashed, so that lockspy can look at it.
static void at_crash(int signal) {
    ask_at((struct request){.op = CRASH, .value = signal}, (struct registers){0});
    raise(signal);
}

static void catch_crashes(void) {
    enum { SIGILL = 4, SIGTRAP, SIGABRT, SIGBUS, SIGFPE, SIGSEGV = 11, ON_STACK = 0x08000000, ONE_SHOT = 0x80000000 };
    static const int signals[] = {SIGILL, SIGTRAP, SIGABRT, SIGBUS, SIGFPE, SIGSEGV};
    for (size_t i = 0; i < LENGTH(signals); i++) {
        struct sigaction old;
        if (!sigaction(signals[i], NULL, &old) && !old.handler) sigaction(signals[i], &(struct sigaction){.handler = at_crash, .flags = ON_STACK | ONE_SHOT}, NULL);
    }
}

bool board_join(void) {
    library_start();  // another library's constructor may run before ours
    if (process || !board || calls_forbidden() || !log_is_read() || peek(board->run) != run) return is_steered();
    struct seat *seat = seat_take(NULL, NULL);
    if (!seat) return false;
    seat_occupy(seat);
    process = seat->process;
    if (board->detailed) catch_crashes();
    locks_announce();
    return is_steered();
}

void board_enter_child(struct seat *seat) {
    calls_after_fork();
    if (process) locks_forget();
    process = 0;
    self.seat = NULL;
    self.free = false;
    if (!seat) return;
    seat_occupy(seat);
    process = seat->process;
    locks_announce();
    ask_at((struct request){.op = START}, (struct registers){0});
}

void library_start(void) {
    extra_resolve();
    if (!log_start() || pthread_key_create(&exit_key, at_thread_exit) || real_atfork(before_fork, after_fork_in_parent, after_fork_in_child)) return;
    store(recording, true);
    board = log_board();
    run = board->run;
    clocks = &board->clocks;
}

__attribute__((constructor)) static void before_program(void) {
    bool is_first = !board;  // no hook has been called
    library_start();
    timers_resolve();
    if (!board) return;
    if (replace(board->server.wanted, 1, 0)) serve(&board->server, is_first), run = board->run;
    points_start(&board->points);
}
