#include "tally/memory/pool_churn.h"

#include <utility>

namespace gmt::tally {

void PoolChurn::add(const WholeCall& whole) {
  const recording::Call& call = whole.call;
  if (call.action == recording::Action::kSetReleaseThreshold && call.result == 0)
    thresholds[call.handle] = call.bytes;
  size_t freed = 0;
  for (const uint64_t block : whole.freed) freed += blocks.erase(block);
  if (freed > 0) devices[call.device.value_or(0)].has_shrunk = true;
  if (call.resource != recording::Resource::kPoolMemory || call.action != recording::Action::kAcquire) return;
  if (call.detail != 0) named_pools.insert(call.detail);
  if (whole.blocks.empty() || call.result != 0) return;

  Device& device = devices[call.device.value_or(0)];
  for (const recording::Block& block : whole.blocks) blocks.insert(block.handle);
  if (!std::exchange(device.has_shrunk, false)) return;
  ++device.regrowths;
  device.regrowth_ns += call.duration_ns;
  for (const recording::Block& block : whole.blocks) device.regrown_bytes += block.bytes;
  device.last_regrowth = call;
}

}  // namespace gmt::tally
