// Gives launches their NVTX range. Counts are exact. CUPTI's records carry no range, so a shape's n-th time
// is taken to be its n-th launch's, which holds unless streams or threads run it out of order.
#pragma once

#include <list>
#include <map>
#include <tuple>
#include <vector>

#include "reports/model/work.h"
#include "reports/replay/catalog.h"

namespace gmt::reports {

class RangeRuns {
 public:
  explicit RangeRuns(const Catalog& catalog) : catalog_{catalog} {}

  void add(const recording::RangeRun& run);

  // A sample's times cannot be matched by their order. Those of a shape that has been in several ranges get
  // kMixed.
  static constexpr Id kMixed = UINT32_MAX;
  void set_sampled() { sampled_ = true; }

  // Call once for each timing, in order.
  Id range_of_next_timing(Id activity);

  [[nodiscard]] std::map<Id, uint64_t> launches_by_range(Id shape, uint64_t launches) const;

 private:
  struct Counted {
    recording::RangeRun last;
    std::map<Id, uint64_t> before_last;
  };
  struct Timed {
    std::list<recording::RangeRun> ahead;  // Not a deque, which allocates even when empty.
    uint64_t timings = 0;
    bool is_mixed = false;
    Id range = 0;
  };

  template <class Launch>
  Timed& timed_for(const Launch& launch) {
    return timed_[{launch.name, launch.device, launch.grid, launch.block, launch.dynamic_shared_bytes}];
  }

  const Catalog& catalog_;
  std::map<Id, Counted> counted_;
  std::map<std::tuple<Id, uint32_t, Dim3, Dim3, uint32_t>, Timed> timed_;
  std::vector<Timed*> by_activity_;
  size_t runs_ahead_ = 0;
  bool sampled_ = false;
};

}  // namespace gmt::reports
