#include <absl/synchronization/mutex.h>

using Lock = absl::Mutex;
struct Hold : absl::MutexLock { explicit Hold(Lock &lock) : MutexLock(&lock) {} };
struct Share : absl::ReaderMutexLock { explicit Share(Lock &lock) : ReaderMutexLock(&lock) {} };
#define SHARE
#include "scenes.h"

// Threads that idle on conditions stand in the same functions as those that wait for the lock.
static const bool idlers = [] {
    static absl::Mutex queue;
    static absl::CondVar filled;
    static bool has_work;
    absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
    start("idle-when", [](void *) -> void * { return queue.LockWhen(absl::Condition(&has_work)), queue.Unlock(), nullptr; }, nullptr);
    start("idle-await", [](void *) -> void * { Hold hold(queue); return queue.Await(absl::Condition(&has_work)), nullptr; }, nullptr);
    start("idle-condvar", [](void *) -> void * { for (Hold hold(queue);;) filled.Wait(&queue); }, nullptr);
    return true;
}();
