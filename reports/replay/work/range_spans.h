// Pairs the beginnings and ends of NVTX ranges, and keeps the longest.
#pragma once

#include <functional>
#include <map>
#include <vector>

#include "reports/model/work.h"
#include "reports/replay/catalog.h"

namespace gmt::reports {

struct ProcessReport;

class RangeSpans {
 public:
  // `on_range` is told of every one, when it ends.
  RangeSpans(const Catalog& catalog, std::function<void(const Range&)> on_range)
      : catalog_{catalog}, on_range_{std::move(on_range)} {}

  void add(const recording::RangeEdge& edge);

  // Ends those that are still open at the process's last record.
  void report(ProcessReport& process);

 private:
  void end_from(uint32_t thread, uint32_t depth, uint64_t time_ns);
  void keep_longest();

  const Catalog& catalog_;
  std::function<void(const Range&)> on_range_;
  std::map<uint32_t, std::vector<recording::RangeEdge>> open_;  // By thread, outermost first.
  std::vector<Range> kept_;
  uint64_t omitted_ = 0;
};

}  // namespace gmt::reports
