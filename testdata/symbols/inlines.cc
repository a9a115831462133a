// Code in many shapes, for comparing lines and inlined calls with addr2line. It is never run.
#include <algorithm>
#include <functional>
#include <map>
#include <mutex>
#include <stdexcept>
#include <string>
#include <vector>

namespace bank {
struct Ledger {
    virtual ~Ledger() = default;
    virtual long total() const = 0;
};

class Accounts : public Ledger {
    mutable std::mutex lock;
    std::map<std::string, long> balances;

  public:
    __attribute__((always_inline)) void add(const std::string &name, long amount) {
        std::lock_guard<std::mutex> hold(lock);
        if (amount < 0)
            throw std::invalid_argument(name);
        balances[name] += amount;
    }

    long total() const override {
        std::lock_guard<std::mutex> hold(lock);
        long sum = 0;
        for (auto &entry : balances)
            sum += entry.second;
        return sum;
    }
};

Accounts accounts;
} // namespace bank

// The linker discards this, and leaves its debug info behind.
long unused(std::vector<long> &amounts) {
    std::stable_sort(amounts.begin(), amounts.end());
    return amounts.front();
}

int main(int count, char **arguments) {
    struct Shorter {
        bool operator()(const std::string &a, const std::string &b) const { return a.size() < b.size(); }
    };
    std::vector<std::string> names(arguments, arguments + count);
    std::sort(names.begin(), names.end(), Shorter());
    std::function<void(const std::string &)> pay = [&](const std::string &name) {
        try {
            bank::accounts.add(name, count - 2);
        } catch (const std::exception &) {
            count++;
        }
    };
    std::for_each(names.begin(), names.end(), pay);
    return bank::accounts.total() > 0;
}
