// One stage of pipeline.cc, linked into many libraries. It uses enough of the standard
// library to have the symbols and debug information of a real one.
#include <functional>
#include <map>
#include <regex>
#include <string>

namespace {

template <typename Next> class Stage {
  public:
    explicit Stage(Next next) : next_(std::move(next)) {}

    [[gnu::noinline]] int handle(const std::string &request) {
        if (std::regex_match(request, std::regex("[a-z]+"))) seen_[request]++;
        return next_() + seen_[request];
    }

  private:
    Next next_;
    std::map<std::string, int> seen_;
};

}  // namespace

extern "C" int run_stage(const std::function<int()> &next) { return Stage(next).handle("request") + 1; }
