#include "reports/replay/memory/pool_churn.h"

#include <utility>

#include "reports/model/report.h"

namespace gmt::reports {

void PoolChurn::add(const WholeCall& whole) {
  const recording::Call& call = whole.call;
  if (call.action == recording::Action::kSetReleaseThreshold && call.result == 0)
    thresholds_[call.handle] = call.bytes;
  size_t freed = 0;
  for (const uint64_t block : whole.freed) freed += blocks_.erase(block);
  if (freed > 0) devices_[call.device.value_or(0)].has_shrunk = true;
  if (call.resource != recording::Resource::kPoolMemory || call.action != recording::Action::kAcquire) return;
  if (call.detail != 0) named_pools_.insert(call.detail);
  if (whole.blocks.empty() || call.result != 0) return;

  Device& device = devices_[call.device.value_or(0)];
  for (const recording::Block& block : whole.blocks) blocks_.insert(block.handle);
  if (!std::exchange(device.has_shrunk, false)) return;
  ++device.churn.regrowths;
  device.churn.regrowth_ns += call.duration_ns;
  for (const recording::Block& block : whole.blocks) device.churn.regrown_bytes += block.bytes;
  device.last_regrowth = call;
}

void PoolChurn::report(CallSites& sites, ProcessReport& process) const {
  for (DeviceReport& report : process.devices) {
    const auto device = devices_.find(report.ordinal);
    if (device == devices_.end() || device->second.churn.regrowths == 0) continue;
    const recording::Call& call = device->second.last_regrowth;
    Churn& churn = report.pool_churn.emplace(device->second.churn);
    churn.origin = sites.origin(call);
    // cudaMallocAsync does not name its pool, so that one is a pool that no allocation names.
    for (const auto& [pool, bytes] : thresholds_) {
      if (call.detail != 0 ? pool == call.detail : !named_pools_.contains(pool))
        churn.release_threshold_bytes = bytes;
    }
  }
}

}  // namespace gmt::reports
