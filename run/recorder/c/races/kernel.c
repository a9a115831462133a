#include "kernel.h"

#include "../log.h"
#include "code.h"
#include "order.h"
#include "shadow.h"
#include "window.h"

enum {
    SYS_read = 0, SYS_write = 1, SYS_close = 3, SYS_poll = 7, SYS_munmap = 11, SYS_rt_sigreturn = 15, SYS_pread64 = 17, SYS_pwrite64 = 18,
    SYS_readv = 19, SYS_writev = 20, SYS_select = 23, SYS_pause = 34, SYS_alarm = 37, SYS_setitimer = 38, SYS_sendfile = 40, SYS_connect = 42, SYS_accept = 43,
    SYS_sendto = 44, SYS_recvfrom = 45, SYS_sendmsg = 46, SYS_recvmsg = 47, SYS_shutdown = 48, SYS_bind = 49, SYS_listen = 50, SYS_socketpair = 53,
    SYS_clone = 56, SYS_fork = 57, SYS_vfork = 58, SYS_exit = 60, SYS_kill = 62, SYS_semop = 65, SYS_msgsnd = 69, SYS_msgrcv = 70, SYS_fcntl = 72, SYS_flock = 73,
    SYS_rt_sigtimedwait = 128, SYS_rt_sigqueueinfo = 129, SYS_tkill = 200, SYS_semtimedop = 220, SYS_timer_settime = 223, SYS_epoll_wait = 232,
    SYS_epoll_ctl = 233, SYS_tgkill = 234, SYS_mq_timedsend = 242, SYS_mq_timedreceive = 243, SYS_pselect6 = 270, SYS_ppoll = 271,
    SYS_epoll_pwait = 281, SYS_timerfd_settime = 286, SYS_accept4 = 288, SYS_recvmmsg = 299, SYS_sendmmsg = 307, SYS_pkey_mprotect = 329,
    SYS_clone3 = 435, SYS_close_range = 436, SYS_epoll_pwait2 = 441,
};

// Pseudo-numbers for what a clone makes.
enum { NEW_PROCESS = -1, NEW_THREAD = -2 };

// What a socket receives comes after what was sent on it, which its peer may have waited for. In a process that could
// be at both ends of a connection, all sockets count as one.
enum { LISTENS = 1, CALLS_OUT = 2 };
static uint32_t socket_roles;

static void take_role(uint32_t role) { __atomic_fetch_or(&socket_roles, role, __ATOMIC_RELAXED); }

// Returns what a descriptor's writer and reader have in common, or NULL. Both ends of a pipe have one inode.
static struct order *channel(struct strand *self, int fd, bool *can_be_polled) {
    enum { TYPE = 0xf000, SOCKET = 0xc000, REGULAR = 0x8000, DEVICE = 0x2000, FILES = 4096 };
    struct {
        uint64_t device, inode, links;
        uint32_t mode, rest[29];
    } status;
    if (!peek(checking) || system_call(SYS_fstat, fd, &status)) return NULL;
    uint32_t type = status.mode & TYPE;
    *can_be_polled = type != REGULAR;
    if (type == SOCKET && peek(socket_roles) == (LISTENS | CALLS_OUT)) return order_of(self, SOCKETS, PROCESS);
    return type == DEVICE ? NULL : order_of(self, status.inode % FILES, DESCRIPTOR);
}

// A log line on a pipe to another process is not to order all that poll.
static void send_through(struct strand *self, int fd) {
    enum { STDERR = 2 };
    bool can_be_polled;
    struct order *order = channel(self, fd, &can_be_polled);
    order_release(self, order);
    if (order && can_be_polled && fd > STDERR) release(ANY_DESCRIPTOR, PROCESS);
}

static void prepare_clone(struct strand *self, const struct saved *saved) {
    enum { SHARES_MEMORY = 0x100, SUSPENDS_PARENT = 0x4000, SETS_TLS = 0x80000 };
    uint64_t flags = saved->rdi, sp = saved->rsi, handle = saved->r8;
    if (saved->rax == SYS_clone3) {
        const uint64_t *arguments = (const uint64_t *)saved->rdi;
        if (!is_readable(saved->rdi)) return;
        flags = arguments[0], sp = arguments[5] + arguments[6], handle = arguments[7];
    }
    if (!(flags & SHARES_MEMORY)) self->scratch.call = NEW_PROCESS;
    else if (flags & SUSPENDS_PARENT) self->lending = true;
    else if (strand_prepare(self, sp, flags & SETS_TLS ? handle : 0)) self->scratch.call = NEW_THREAD;
    else window_stop(GAP_RESOURCES);
}

static void change_code(uintptr_t start, size_t size, bool is_unloaded) {
    if (code_retire(start, size) && !is_unloaded) window_stop(GAP_REWRITTEN);
}

static void before(struct strand *self, const struct saved *saved) {
    enum { WRITABLE = 2, FIXED = 0x10, SET_GS = 0x1001, SET_SECCOMP = 22, STRICT = 0, SET_LOCK = 6, SET_OWN_LOCK = 37 };
    switch (saved->rax) {
    case SYS_connect:
        take_role(CALLS_OUT);
        return send_through(self, saved->rdi);
    case SYS_sendto:
        if (saved->r8) take_role(CALLS_OUT);
        return send_through(self, saved->rdi);
    case SYS_close_range:
        return shadow_clear((uintptr_t)descriptor_words, sizeof descriptor_words);
    case SYS_close:
        shadow_clear((uintptr_t)&descriptor_words[saved->rdi % DESCRIPTOR_WORDS], sizeof *descriptor_words);
        __attribute__((fallthrough));
    case SYS_write: case SYS_writev: case SYS_pwrite64: case SYS_sendmsg: case SYS_sendmmsg: case SYS_sendfile:
    case SYS_shutdown: case SYS_timerfd_settime: case SYS_flock:
        return send_through(self, saved->rdi);
    case SYS_fcntl:
        if (saved->rsi - SET_LOCK < 2 || saved->rsi - SET_OWN_LOCK < 2) send_through(self, saved->rdi);
        return;
    case SYS_bind: case SYS_listen:
        return take_role(LISTENS);
    case SYS_socketpair:
        return take_role(LISTENS | CALLS_OUT);
    case SYS_epoll_ctl:
        return release(ANY_DESCRIPTOR, PROCESS);
    case SYS_semop: case SYS_semtimedop: case SYS_msgsnd: case SYS_mq_timedsend:
        return release(QUEUES, PROCESS);
    case SYS_kill: case SYS_tkill: case SYS_tgkill: case SYS_rt_sigqueueinfo: case SYS_rt_tgsigqueueinfo:
    case SYS_rt_sigaction: case SYS_alarm: case SYS_setitimer: case SYS_timer_settime:
        return release(SIGNALS, PROCESS);
    case SYS_clone: case SYS_clone3:
        return prepare_clone(self, saved);
    case SYS_fork:
        self->scratch.call = NEW_PROCESS;
        return;
    case SYS_vfork:
        self->lending = true;
        return;
    case SYS_munmap:
        shadow_clear(saved->rdi, saved->rsi < 1ul << 47 ? saved->rsi : 0);
        return change_code(saved->rdi, saved->rsi, true);
    case SYS_mmap:
        if (saved->r10 & FIXED) change_code(saved->rdi, saved->rsi, false);
        return;
    case SYS_mprotect: case SYS_pkey_mprotect:
        if (saved->rdx & WRITABLE) change_code(saved->rdi, saved->rsi, false);
        return;
    case SYS_arch_prctl:
        if (saved->rdi == SET_GS) window_stop(GAP_SEGMENT);
        return;
    case SYS_prctl:
        if (saved->rdi == SET_SECCOMP && (saved->rsi == 1 || saved->rdx)) window_stop(GAP_SECCOMP);
        return;
    case SYS_seccomp:
        if (saved->rdi == STRICT ? !saved->rsi : saved->rdi == 1 && saved->rdx) window_stop(GAP_SECCOMP);
        return;
    }
}

static void after(struct strand *self, const struct saved *saved, long call, long result) {
    enum { SET_LOCK = 6, SET_OWN_LOCK = 37 };
    bool can_be_polled;
    if (call == NEW_THREAD) return strand_prepared(self, result > 0);
    if (result < 0) return;
    switch (call) {
    case SYS_fcntl:
        if (saved->rsi - SET_LOCK >= 2 && saved->rsi - SET_OWN_LOCK >= 2) return;
        __attribute__((fallthrough));
    case SYS_read: case SYS_readv: case SYS_pread64: case SYS_recvfrom: case SYS_recvmsg: case SYS_recvmmsg:
    case SYS_accept: case SYS_accept4: case SYS_flock:
        return order_acquire(self, channel(self, saved->rdi, &can_be_polled));
    case SYS_poll: case SYS_ppoll: case SYS_select: case SYS_pselect6: case SYS_epoll_wait: case SYS_epoll_pwait: case SYS_epoll_pwait2:
        if (result) acquire(ANY_DESCRIPTOR, PROCESS);
        return;
    case SYS_semop: case SYS_semtimedop: case SYS_msgrcv: case SYS_mq_timedreceive:
        return acquire(QUEUES, PROCESS);
    case SYS_rt_sigtimedwait:
        return acquire(SIGNALS, PROCESS);
    case SYS_rt_sigaction:
        return signals_intercept(saved->rdi, (void *)saved->rdx);
    case SYS_mmap:
        return shadow_clear(result, saved->rsi);
    case SYS_mremap:
        if ((uintptr_t)result != saved->rdi) return shadow_clear(result, saved->rdx);
        if (saved->rdx > saved->rsi) shadow_clear(result + saved->rsi, saved->rdx - saved->rsi);
        return;
    case NEW_PROCESS:
        if (!result) strand_after_fork(self);
        return;
    }
}

INLINE uintptr_t stack_pointer(const struct saved *saved) { return (uintptr_t)&saved->above[1] + RED_ZONE; }

// Once checking has stopped, each thread goes back to the original code at its next system call.
void before_system_call(struct saved *saved) {
    struct strand *self = current();
    if (self->lending || saved->rax == SYS_rt_sigreturn) return;
    strand_enter(self);
    self->scratch.call = saved->rax;
    if (!peek(recording) || !log_is_read()) window_stop(GAP_RESOURCES);
    if (!peek(stopped)) {
        excursion_end(self);  // a longjmp has brought it back
        window_review(self);
        strand_reach(self, stack_pointer(saved));
        before(self, saved);
    }
    bool goes_on = !peek(stopped);
    if (goes_on && saved->rax == SYS_exit) return strand_end(self);
    if (!goes_on) {
        const struct code *code = code_copied_to(saved->above[0]);
        saved->above[0] = code->bias + code_place_of_copy(code, saved->above[0])->original;
        own_strand = NULL;
    }
    strand_leave(self);
}

void after_system_call(struct saved *saved) {
    if (!saved->rax && strand_begin(stack_pointer(saved))) return;
    struct strand *self = current();
    // A child of vfork runs in its parent's strand, but has its own signal handlers and descriptors.
    if (self->lending) self->lending = (uint64_t)kernel(GET_TID) != self->life->tid;
    else if (!peek(stopped) || self->scratch.call == SYS_rt_sigaction) BUSY(self) after(self, saved, self->scratch.call, saved->rax);
}
