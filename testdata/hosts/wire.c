// A bad network: wire PORTS DELAY_MS LOSS_PERCENT. It makes the devices tap1 and so on, and
// hands each frame from one of them to the others, late or never. Not every kernel has netem.
#include "fixture.h"
#include <fcntl.h>
#include <linux/if.h>
#include <linux/if_tun.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <time.h>

enum { MOST_PORTS = 8, MOST_FRAMES = 1024 };

static struct frame {
    long due, size, from;
    char bytes[2048];
} queue[MOST_FRAMES];

static long milliseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

int main(int argc, char **argv) {
    if (argc != 4 || atoi(argv[1]) > MOST_PORTS) return 2;
    int count = atoi(argv[1]), delay = atoi(argv[2]), loss = atoi(argv[3]);
    struct pollfd ports[MOST_PORTS];
    for (int i = 0; i < count; i++) {
        struct ifreq tap = {.ifr_flags = IFF_TAP | IFF_NO_PI};
        snprintf(tap.ifr_name, IFNAMSIZ, "tap%c", '1' + i);
        ports[i] = (struct pollfd){open("/dev/net/tun", O_RDWR), POLLIN};
        if (ioctl(ports[i].fd, TUNSETIFF, &tap)) abort();
    }
    ready();
    for (unsigned first = 0, end = 0;;) {
        poll(ports, count, first == end ? -1 : 2);
        for (int i = 0; i < count; i++) {
            struct frame *f = &queue[end % MOST_FRAMES];
            if (!(ports[i].revents & POLLIN)) continue;
            f->size = read(ports[i].fd, f->bytes, sizeof f->bytes), f->from = i, f->due = milliseconds() + delay;
            if (f->size > 0 && rand() % 100 >= loss && end - first < MOST_FRAMES - 1) end++;
        }
        for (struct frame *f; first != end && (f = &queue[first % MOST_FRAMES])->due <= milliseconds(); first++) {
            for (int i = 0; i < count; i++) {
                if (i != f->from && write(ports[i].fd, f->bytes, f->size) < 0) continue; // it is not up yet
            }
        }
    }
}
