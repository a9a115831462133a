// Cycles between "main" and "child" that an alarm may or may not break.
//
//     alarms CYCLE [TRAIT]...
#include "fixture.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/sem.h>
#include <sys/socket.h>
#include <sys/wait.h>

enum { HOUR = 3600 };
static char bulk[1 << 20], **words;
static int side, talk[2];  // side is 1 in the child

static int has(const char *word) {
    for (char **w = words; *w; w++)
        if (!strcmp(*w, word)) return 1;
    return 0;
}

static void ignore(int number) { (void)number; }
static void *serve(void *unused) { return epoll_wait(epoll_create(1), &(struct epoll_event){0}, 1, -1), unused; }

// Waits until the other side is here too, and takes on the traits.
static void meet(void) {
    if (write(talk[side], "", 1) != 1 || read(talk[side], bulk, 1) != 1) abort();
    sigset_t alarms;
    sigemptyset(&alarms), sigaddset(&alarms, SIGALRM);
    signal(SIGTERM, ignore);
    if (has("handler")) sigaction(SIGALRM, &(struct sigaction){.sa_handler = ignore}, NULL);
    if (has("blocked")) sigprocmask(SIG_BLOCK, &alarms, NULL);
    if (has("armed")) alarm(HOUR);
    if (has("event_loop")) start("loop", serve, NULL);
    if (has("timeout") && side) setsockopt(talk[side], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){.tv_sec = HOUR}, sizeof(struct timeval));
    if (!side) ready();
}

static void lock_file(int which) { flock(open(which ? "b.lock" : "a.lock", O_RDWR | O_CREAT, 0600), LOCK_EX); }
static void lock_semaphore(int set, int which) { semop(set, &(struct sembuf){which, -1, SEM_UNDO}, 1); }

int main(int argc, char **argv) {
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    if (argc < 2) return 2;
    words = argv + 1;
    int set = has("semaphores") ? semget(IPC_PRIVATE, 2, 0600) : -1;
    semctl(set, 0, SETALL, (unsigned short[]){1, 1});
    socketpair(AF_UNIX, SOCK_STREAM, 0, talk);
    side = !fork();
    name_self(side ? "child" : "main"), allow_tracing(), close(talk[!side]);
    if (has("flocks")) lock_file(side), meet(), lock_file(!side);
    if (has("semaphores")) lock_semaphore(set, side), meet(), lock_semaphore(set, !side);
    if (has("readers")) return meet(), read(talk[side], bulk, 1);
    if (has("full_buffer")) return meet(), side ? write(talk[side], bulk, sizeof bulk) : wait(NULL);
    if (has("hung_holder") && side) lock_file(0), meet(), pthread_mutex_lock(&mutex), pthread_mutex_lock(&mutex);
    if (has("slow_holder") && side) lock_file(0), meet(), idle();
    if (has("hung_holder") || has("slow_holder")) meet(), lock_file(0);
    if (has("taking_turns")) {
        meet();
        if (side && write(talk[side], "", 1) != 1) abort();
        while (read(talk[side], bulk, 1) == 1 && write(talk[side], "", 1) == 1) continue;
    }
    return 1;
}
