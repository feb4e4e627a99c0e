// Charges prefetches, migrations and faults to the managed allocation that had their address at the time.
#pragma once

#include <vector>

#include "base/numbers.h"
#include "recording/records.h"

namespace gmt::tally {

struct ManagedMemory {
  struct Allocation {
    recording::Call call;
    uint64_t prefetches = 0;
    uint64_t prefetched_bytes = 0;
    Count to_device_bytes;
    Count to_host_bytes;
    Count gpu_faults;
    Count cpu_faults;
    Count fault_ns;

    [[nodiscard]] auto weight() const { return std::pair{fault_ns, call.bytes}; }
    GMT_FIELDS(call, prefetches, prefetched_bytes, to_device_bytes, to_host_bytes, gpu_faults, cpu_faults,
               fault_ns)
  };

  std::vector<Allocation> allocations;  // In order of time.
  std::optional<std::string>
      counting_problem;  // Nothing if the counters were not asked for; empty if they work.

  void add(const recording::Call& call);
  void add(const recording::Migration& migration);
  void add(const recording::TimingState& state);

  // Drops a quarter. The older half has had its counts, so only the part of it that could be reported stays.
  void make_room();

  GMT_FIELDS(allocations, counting_problem)

 private:
  Allocation* find(uint64_t address, uint64_t alignment_bytes, uint64_t time_ns);
};

}  // namespace gmt::tally
