// One device's running account of held and requested bytes by cause, which also remembers its peak.
#pragma once

#include <compare>
#include <functional>
#include <map>
#include <vector>

#include "reports/replay/catalog.h"
#include "reports/replay/memory/memory_timeline.h"

namespace gmt::reports {

struct Cause {
  Category category = Category::kOther;
  Id api = 0;
  Id stack = 0;
  Id kernel = 0;
  Id range = 0;
  bool says_size = false;  // The call asked for a number of bytes.

  auto operator<=>(const Cause&) const = default;
};

struct Amount {
  uint64_t held_bytes = 0;
  uint64_t requested_bytes = 0;

  auto operator<=>(const Amount&) const = default;
};

using Balance = std::vector<std::pair<Cause, Amount>>;

struct LedgerChange {
  const Cause& cause;
  int64_t held_bytes;
  int64_t requested_bytes;
  uint64_t time_ns;
};

class Ledger {
 public:
  // It is told of each change once that is made.
  void watch(std::function<void(const LedgerChange&)> watcher) { watcher_ = std::move(watcher); }

  // A negative change must not exceed what the cause has.
  void hold(const Cause& cause, int64_t bytes, uint64_t time_ns);
  void request(const Cause& cause, int64_t bytes, uint64_t time_ns);

  // For a polled device, where a drop has no block to name its line: takes up to `bytes` from the causes that
  // `matches` accepts. Returns what is left over.
  template <class Matches>
  uint64_t release_from(Matches matches, uint64_t bytes, uint64_t time_ns) {
    for (auto line = lines_.rbegin(); line != lines_.rend() && bytes > 0; ++line) {
      const uint64_t taken = matches(line->first) ? std::min(bytes, line->second.now.held_bytes) : 0;
      if (taken > 0) hold(line->first, -static_cast<int64_t>(taken), time_ns);
      bytes -= taken;
    }
    return bytes;
  }

  [[nodiscard]] Amount total() const { return total_; }
  [[nodiscard]] Balance now() const;
  [[nodiscard]] const MemoryTimeline& history() const { return history_; }

  // Of the moments that hold the most, the peak is the first with the most asked for.
  [[nodiscard]] Amount peak() const { return peak_; }
  [[nodiscard]] uint64_t peak_ns() const { return peak_ns_; }
  [[nodiscard]] Balance at_peak() const;

 private:
  // A line keeps its value at the peak when it first changes after it, so a new peak copies nothing.
  struct Line {
    Amount now;
    Amount at_peak;
    uint64_t saved_for_peak = 0;
  };

  void change(const Cause& cause, uint64_t Amount::* part, int64_t bytes, uint64_t time_ns);

  std::map<Cause, Line> lines_;
  Amount total_;
  Amount peak_;
  uint64_t peak_ns_ = 0;
  uint64_t peak_number_ = 1;
  MemoryTimeline history_;
  std::function<void(const LedgerChange&)> watcher_;
};

}  // namespace gmt::reports
