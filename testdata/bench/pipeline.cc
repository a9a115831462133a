// A large C++ service: pipeline THREADS LIBRARY... Every thread calls through six of the
// libraries, each a build of stage.cc, and then queues behind a thread that has locked itself out.
#include "fixture.h"
#include <atomic>
#include <dlfcn.h>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

using Stage = int (*)(const std::function<int()> &);

static std::vector<Stage> stages;
static std::mutex journal;
static std::atomic<int> arrived;

static int pass(size_t stage, int left) {
    if (left > 0) return stages[stage % stages.size()]([=] { return pass(stage + 17, left - 1); });
    arrived++;
    std::lock_guard<std::mutex> held(journal);
    return 0;
}

int main(int argc, char **argv) {
    for (int i = 2; i < argc; i++) stages.push_back(reinterpret_cast<Stage>(dlsym(dlopen(argv[i], RTLD_NOW), "run_stage")));
    std::lock_guard<std::mutex> held(journal);
    int workers = atoi(argv[1]) - 1;
    for (int i = 0; i < workers; i++) std::thread(pass, i, 6).detach();
    while (arrived < workers) usleep(1000);
    ready();
    return pass(0, 0);
}
