#include "kernel.h"

#include "../log.h"
#include "code.h"
#include "descriptors.h"
#include "outside.h"
#include "shadow.h"
#include "window.h"

enum {
    SYS_read = 0, SYS_write = 1, SYS_close = 3, SYS_poll = 7, SYS_munmap = 11, SYS_rt_sigreturn = 15, SYS_pread64 = 17, SYS_pwrite64 = 18,
    SYS_readv = 19, SYS_writev = 20, SYS_select = 23, SYS_shmat = 30, SYS_shmctl = 31, SYS_alarm = 37, SYS_setitimer = 38, SYS_sendfile = 40, SYS_connect = 42, SYS_accept = 43,
    SYS_sendto = 44, SYS_recvfrom = 45, SYS_sendmsg = 46, SYS_recvmsg = 47, SYS_shutdown = 48, SYS_socketpair = 53,
    SYS_clone = 56, SYS_fork = 57, SYS_vfork = 58, SYS_exit = 60, SYS_kill = 62, SYS_semop = 65, SYS_msgsnd = 69, SYS_msgrcv = 70, SYS_fcntl = 72, SYS_flock = 73,
    SYS_rt_sigtimedwait = 128, SYS_rt_sigqueueinfo = 129, SYS_tkill = 200, SYS_semtimedop = 220, SYS_timer_settime = 223, SYS_epoll_wait = 232,
    SYS_epoll_ctl = 233, SYS_tgkill = 234, SYS_mq_timedsend = 242, SYS_mq_timedreceive = 243, SYS_pselect6 = 270, SYS_ppoll = 271,
    SYS_epoll_pwait = 281, SYS_timerfd_settime = 286, SYS_accept4 = 288, SYS_recvmmsg = 299, SYS_sendmmsg = 307, SYS_pkey_mprotect = 329,
    SYS_clone3 = 435, SYS_close_range = 436, SYS_epoll_pwait2 = 441,
    SYS_wait4 = 61, SYS_io_getevents = 208, SYS_io_submit = 209, SYS_waitid = 247, SYS_io_pgetevents = 333, SYS_io_uring_setup = 425, SYS_io_uring_enter = 426,
};

// Pseudo-numbers for what a clone makes.
enum { NEW_PROCESS = -1, NEW_THREAD = -2 };

// A protection and two flags of mmap.
enum { WRITABLE = 2, SHARED = 1, FIXED = 0x10 };

static void prepare_process(struct thread_slot *self, bool lends_memory) {
    descriptors_note(HAS_PARTNER);
    outside_tell();
    if (lends_memory) self->in_vfork = true;
    else self->scratch.call = NEW_PROCESS;
}

static void prepare_clone(struct thread_slot *self, const struct saved *saved) {
    enum { SHARES_MEMORY = 0x100, SUSPENDS_PARENT = 0x4000, SETS_TLS = 0x80000 };
    uint64_t flags = saved->rdi, sp = saved->rsi, handle = saved->r8;
    if (saved->rax == SYS_clone3) {
        const uint64_t *arguments = (const uint64_t *)saved->rdi;
        if (!is_readable(saved->rdi)) return;
        flags = arguments[0], sp = arguments[5] + arguments[6], handle = arguments[7];
    }
    if (!(flags & SHARES_MEMORY) || flags & SUSPENDS_PARENT) prepare_process(self, flags & SHARES_MEMORY);
    else if (slot_prepare(self, sp, flags & SETS_TLS ? handle : 0)) self->scratch.call = NEW_THREAD;
    else window_stop(GAP_RESOURCES);
}

static void change_code(uintptr_t start, size_t size, bool is_unloaded) {
    if (code_retire(start, size) && !is_unloaded) window_stop(GAP_REWRITTEN);
}

// Whether a command of fcntl takes or releases a lock, with or without a wait.
static bool is_file_lock(uint64_t command) {
    enum { SET_LOCK = 6, SET_OWN_LOCK = 37 };
    return command - SET_LOCK < 2 || command - SET_OWN_LOCK < 2;
}

static void add_segment(int id, uintptr_t start) {
    enum { GET_STATUS = 2, SIZE_AT = 6 };
    uint64_t status[14];
    if (!system_call(SYS_shmctl, id, GET_STATUS, status)) shared_add(start, status[SIZE_AT]);
    descriptors_note(HAS_PARTNER);
}

static void before(struct thread_slot *self, const struct saved *saved) {
    enum { SET_GS = 0x1001, SET_SECCOMP = 22, STRICT = 0 };
    switch (saved->rax) {
    case SYS_connect:
        descriptors_note(CALLS_OUT);
        return descriptor_sending(self, saved->rdi);
    case SYS_sendto:
        if (saved->r8) descriptors_note(CALLS_OUT);
        return descriptor_sending(self, saved->rdi);
    case SYS_close_range:
        return shadow_clear((uintptr_t)descriptor_words, sizeof descriptor_words);
    case SYS_close:
        shadow_clear((uintptr_t)&descriptor_words[saved->rdi % DESCRIPTOR_WORDS], sizeof *descriptor_words);
        __attribute__((fallthrough));
    case SYS_write: case SYS_writev: case SYS_pwrite64: case SYS_sendmsg: case SYS_sendmmsg: case SYS_sendfile:
    case SYS_shutdown: case SYS_timerfd_settime: case SYS_flock:
        return descriptor_sending(self, saved->rdi);
    case SYS_fcntl:
        if (is_file_lock(saved->rsi)) descriptor_sending(self, saved->rdi);
        return;
    case SYS_socketpair:
        return descriptors_note(CALLS_OUT);
    case SYS_io_uring_setup:
        return descriptors_note(HAS_RING);
    case SYS_epoll_ctl: case SYS_io_uring_enter: case SYS_io_submit:
        return outside_tell();
    case SYS_semop: case SYS_semtimedop: case SYS_msgsnd: case SYS_mq_timedsend:
        return release(QUEUES, PROCESS);
    case SYS_kill: case SYS_tkill: case SYS_tgkill: case SYS_rt_sigqueueinfo: case SYS_rt_tgsigqueueinfo:
    case SYS_rt_sigaction: case SYS_alarm: case SYS_setitimer: case SYS_timer_settime:
        return release(SIGNALS, PROCESS);
    case SYS_clone: case SYS_clone3:
        return prepare_clone(self, saved);
    case SYS_fork: case SYS_vfork:
        return prepare_process(self, saved->rax == SYS_vfork);
    case SYS_munmap:
        shadow_clear(saved->rdi, saved->rsi < 1ul << 47 ? saved->rsi : 0);
        shared_remove(saved->rdi, saved->rsi);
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

static void after(struct thread_slot *self, const struct saved *saved, long call, long result) {
    if (call == NEW_THREAD) return slot_prepared(self, result > 0);
    if (result < 0) return;
    switch (call) {
    case SYS_fcntl:
        if (!is_file_lock(saved->rsi)) return;
        __attribute__((fallthrough));
    case SYS_read: case SYS_readv: case SYS_pread64: case SYS_recvfrom: case SYS_recvmsg: case SYS_recvmmsg:
    case SYS_accept: case SYS_accept4: case SYS_flock:
        return descriptor_received(self, saved->rdi);
    case SYS_poll: case SYS_ppoll: case SYS_select: case SYS_pselect6: case SYS_epoll_wait: case SYS_epoll_pwait: case SYS_epoll_pwait2:
    case SYS_wait4: case SYS_io_getevents: case SYS_io_pgetevents:
        if (result) outside_hear();
        return;
    case SYS_waitid: case SYS_io_uring_enter:
        return outside_hear();
    case SYS_semop: case SYS_semtimedop: case SYS_msgrcv: case SYS_mq_timedreceive:
        return acquire(QUEUES, PROCESS);
    case SYS_rt_sigtimedwait:
        return acquire(SIGNALS, PROCESS);
    case SYS_rt_sigaction:
        return signals_intercept(saved->rdi, (void *)saved->rdx);
    case SYS_mmap:
        if (saved->r10 & SHARED) shared_add(result, saved->rsi);
        if (saved->r10 & SHARED && saved->rdx & WRITABLE) descriptors_note(HAS_PARTNER);
        return shadow_clear(result, saved->rsi);
    case SYS_shmat:
        return add_segment(saved->rdi, result);
    case SYS_mremap:
        if (is_shared(saved->rdi)) shared_remove(saved->rdi, saved->rsi), shared_add(result, saved->rdx);
        if ((uintptr_t)result != saved->rdi) return shadow_clear(result, saved->rdx);
        if (saved->rdx > saved->rsi) shadow_clear(result + saved->rsi, saved->rdx - saved->rsi);
        return;
    case NEW_PROCESS:
        if (!result) slot_after_fork(self);
        return;
    }
}

INLINE uintptr_t stack_pointer(const struct saved *saved) { return (uintptr_t)&saved->above[1] + RED_ZONE; }

// Once checking has stopped, each thread goes back to the original code at its next system call.
void before_system_call(struct saved *saved) {
    struct thread_slot *self = current();
    if (self->in_vfork || saved->rax == SYS_rt_sigreturn) return;
    slot_enter(self);
    self->scratch.call = saved->rax;
    if (!peek(recording) || !log_is_read()) window_stop(GAP_RESOURCES);
    if (!peek(stopped)) {
        native_end(self);  // a longjmp has brought it back
        window_review(self);
        slot_reach(self, stack_pointer(saved));
        before(self, saved);
    }
    bool goes_on = !peek(stopped);
    if (goes_on && saved->rax == SYS_exit) return slot_end(self);
    if (!goes_on) {
        const struct code *code = code_copied_to(saved->above[0]);
        saved->above[0] = code->bias + code_place_of_copy(code, saved->above[0])->original;
        own_slot = NULL;
    }
    slot_leave(self);
}

void after_system_call(struct saved *saved) {
    if (!saved->rax && slot_begin(stack_pointer(saved))) return;
    struct thread_slot *self = current();
    // A child of vfork runs in its parent's slot, but has its own signal handlers and descriptors.
    if (self->in_vfork) self->in_vfork = (uint64_t)kernel(GET_TID) != self->occupant->tid;
    else if (!peek(stopped) || self->scratch.call == SYS_rt_sigaction) BUSY(self) after(self, saved, self->scratch.call, saved->rax);
}
