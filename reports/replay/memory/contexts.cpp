#include "reports/replay/memory/contexts.h"

#include <algorithm>

#include "reports/model/report.h"
#include "reports/replay/memory/categories.h"

namespace gmt::reports {
namespace {

using recording::Action;
using recording::Resource;

// Pinning host memory needs some context, which is how many an idle one comes to be.
bool is_use(const recording::Call& call) {
  return call.action == Action::kLaunch ||
         (call.action == Action::kAcquire && call.resource != Resource::kContext &&
          call.resource != Resource::kStream && call.resource != Resource::kPinnedMemory &&
          call.resource != Resource::kModule);
}

bool has_launches(const ProcessReport& process, uint32_t device) {
  return std::ranges::any_of(process.kernels, [&](const Kernel& kernel) {
    return std::ranges::any_of(kernel.variants,
                               [&](const Variant& variant) { return variant.device == device; });
  });
}

}  // namespace

void Contexts::add(const WholeCall& whole) {
  const recording::Call& call = whole.call;
  if (stopped_) return;
  if (call.result == 0 && call.action == Action::kReset) live_.erase(call.handle);
  if (call.result == 0 && makes_context(call)) {
    uint64_t bytes = 0;
    for (const recording::Block& block : whole.blocks)
      bytes += block.status == 0 && !whole.frees(block.handle) ? block.bytes : 0;
    // Threads that race for the primary context each have a call, and one of them made it.
    if (Live& live = live_[call.handle]; bytes >= live.bytes) live = {call, bytes, live.used};
  }
  if (const auto live = live_.find(call.context); live != live_.end() && is_use(call)) {
    live->second.used = true;
    used_devices_.insert(live->second.made.device.value_or(0));
  }
}

void Contexts::report(CallSites& sites, ProcessReport& process) const {
  constexpr size_t kMaxContexts = 16;
  for (DeviceReport& device : process.devices) {
    // Only a kernel's very first launch has a record, so one that began on another GPU shows only in the
    // counts.
    const bool has_unplaced_work =
        !used_devices_.contains(device.ordinal) && has_launches(process, device.ordinal);
    for (const auto& [handle, live] : live_) {
      if (live.made.device != device.ordinal || device.contexts.size() == kMaxContexts) continue;
      device.contexts.push_back(
          {known(live.bytes), !live.used && !has_unplaced_work, sites.origin(live.made)});
    }
  }
}

}  // namespace gmt::reports
