// Charges prefetches, migrations and faults to the managed allocation that had their address at the time.
#pragma once

#include <vector>

#include "reports/model/report.h"
#include "reports/replay/call_sites.h"

namespace gmt::reports {

class ManagedMemory {
 public:
  void add(const recording::Call& call);
  void add(const recording::Migration& migration);
  void add(const recording::TimingState& state);

  void report(CallSites& sites, ProcessReport& process) const;

 private:
  struct Allocation {
    recording::Call call;
    ManagedAllocation counts;
  };

  ManagedAllocation* find(uint64_t address, uint64_t alignment_bytes, uint64_t time_ns);
  void make_room();

  std::vector<Allocation> allocations_;  // In order of time.
  Text counting_problem_;                // Nothing if the counters were not asked for; empty if they work.
};

}  // namespace gmt::reports
