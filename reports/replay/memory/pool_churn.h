#pragma once

#include <map>
#include <unordered_set>

#include "reports/model/memory.h"
#include "reports/replay/call_sites.h"
#include "reports/replay/memory/call_order.h"

namespace gmt::reports {

struct ProcessReport;

// How often the pools behind cudaMallocAsync gave memory back and then had to take it again.
class PoolChurn {
 public:
  void add(const WholeCall& whole);

  // Needs the devices.
  void report(CallSites& sites, ProcessReport& process) const;

 private:
  struct Device {
    Churn churn;
    recording::Call last_regrowth;
    bool has_shrunk = false;
  };

  std::map<uint32_t, Device> devices_;
  std::unordered_set<uint64_t> blocks_;
  std::map<uint64_t, uint64_t> thresholds_;  // By pool.
  std::unordered_set<uint64_t> named_pools_;
};

}  // namespace gmt::reports
