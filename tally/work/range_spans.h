// Pairs the beginnings and ends of NVTX ranges, and keeps the longest.
#pragma once

#include <map>

#include "tally/observer.h"

namespace gmt::tally {

struct RangeSpan {
  recording::Id name = 0;
  uint32_t thread = 0;
  uint32_t depth = 0;
  uint64_t start_ns = 0;
  uint64_t duration_ns = 0;
  GMT_FIELDS(name, thread, depth, start_ns, duration_ns)
};

// An `observer` that is not null is told of every range, when it ends.
struct RangeSpans {
  std::map<uint32_t, std::vector<recording::RangeEdge>> open;  // By thread, outermost first.
  std::vector<RangeSpan> kept;
  uint64_t omitted = 0;

  void add(const recording::RangeEdge& edge, Observer* observer);
  // Ends those that are still open.
  void end_all(uint64_t time_ns, Observer* observer);

  GMT_FIELDS(open, kept, omitted)

 private:
  void end_from(uint32_t thread, uint32_t depth, uint64_t time_ns, Observer* observer);
  void keep_longest();
};

}  // namespace gmt::tally
