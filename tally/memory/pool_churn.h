#pragma once

#include <map>
#include <unordered_set>

#include "tally/memory/call_order.h"

namespace gmt::tally {

// How often the pools behind cudaMallocAsync gave memory back and then had to take it again.
struct PoolChurn {
  struct Device {
    uint64_t regrowths = 0;
    uint64_t regrown_bytes = 0;
    uint64_t regrowth_ns = 0;
    recording::Call last_regrowth;
    bool has_shrunk = false;
    GMT_FIELDS(regrowths, regrown_bytes, regrowth_ns, last_regrowth, has_shrunk)
  };

  std::map<uint32_t, Device> devices;
  std::unordered_set<uint64_t> blocks;
  std::map<uint64_t, uint64_t> thresholds;  // By pool.
  std::unordered_set<uint64_t> named_pools;

  void add(const WholeCall& whole);

  GMT_FIELDS(devices, blocks, thresholds, named_pools)
};

}  // namespace gmt::tally
