// The least that a look at a process can cost: floor PID.
// On two threads it reads each thread's sched file, its registers and 2 KB of its stack. It names nothing.
#include "fixture.h"
#include <dirent.h>
#include <fcntl.h>
#include <stdatomic.h>

static int tids[1 << 20], count, tasks, memory;
static atomic_int next;

static void read_file(int tid, const char *name, char *text, size_t size) {
    char path[32];
    snprintf(path, sizeof path, "%d/%s", tid, name);
    int file = openat(tasks, path, O_RDONLY);
    ssize_t length = read(file, text, size - 1);
    text[length > 0 ? length : 0] = 0;
    close(file);
}

static void *read_threads(void *unused) {
    char text[4096];
    for (int i; (i = next++) < count;) {
        read_file(tids[i], "sched", text, sizeof text);
        read_file(tids[i], "syscall", text, sizeof text);
        char *pc = strrchr(text, ' ');
        if (!pc) continue;
        *pc = 0;
        if (pread(memory, text, 2048, strtoll(strrchr(text, ' '), NULL, 16)) < 0) abort();
    }
    return unused;
}

int main(int argc, char **argv) {
    char path[64];
    if (argc != 2) return 2;
    snprintf(path, sizeof path, "/proc/%s/mem", argv[1]);
    memory = open(path, O_RDONLY);
    snprintf(path, sizeof path, "/proc/%s/task", argv[1]);
    DIR *folder = opendir(path);
    if (!folder || memory < 0) return 2;
    tasks = dirfd(folder);
    for (struct dirent *entry; (entry = readdir(folder));)
        if (entry->d_name[0] != '.') tids[count++] = atoi(entry->d_name);
    pthread_t helper;
    pthread_create(&helper, NULL, read_threads, NULL);
    read_threads(NULL);
    return pthread_join(helper, NULL);
}
