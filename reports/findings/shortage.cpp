#include "reports/findings/shortage.h"

#include <algorithm>
#include <map>

#include "reports/frameworks/frameworks.h"
#include "reports/text/quantities.h"

namespace gmt::reports {
namespace {

// What no process is charged for, such as the driver's own reserve, is far less than this.
constexpr uint64_t kNotableOthersBytes = 1024 * kMiB;
// Of the GPU or of a cache. Something smaller is seldom what to blame, even if the request would fit without
// it.
constexpr uint64_t kNotablePart = 10;

// A program that has never had the room may go on to need more than its holes, so those must be large.
bool is_fragmented(const Shortage& shortage, const RefusalReport& refusal) {
  const CacheState& cache = refusal.cache;
  const ReplayReport* replay = shortage.replay();
  if (replay != nullptr && replay->fits_unfragmented == false) return false;
  // A sub-allocator does not give its blocks back to get a larger one.
  const uint64_t more = shortage.allocator->sub_allocation ? 0 : refusal.free_bytes.value_or(0);
  const uint64_t room = std::min(cache.reserved_bytes + more, refusal.cap_bytes.value_or(UINT64_MAX));
  const uint64_t wanted = cache.live_bytes + refusal.bytes;
  return cache.largest_free_bytes && wanted <= room &&
         (shortage.idle_bytes() >= cache.reserved_bytes / kNotablePart ||
          wanted <= refusal.earlier_peak_live_bytes);
}

// The GPU has room for it only if the pool's holes are counted, so no larger pool would help.
bool needs_holes_of_pool(const Shortage& shortage, const RefusalReport& refusal) {
  return shortage.allocator->sub_allocation && !shortage.could_pool_grow() &&
         shortage.room_bytes() + shortage.idle_bytes() >= refusal.bytes &&
         shortage.idle_bytes() >= refusal.cache.reserved_bytes / kNotablePart;
}

bool is_capped(const Shortage& shortage, const RefusalReport& refusal) {
  const bool was_driver_asked = std::ranges::any_of(
      shortage.process->failed_calls,
      [](const FailedCall& failure) { return failure.lacked_memory() && !failure.recovered; });
  if (shortage.allocator->sub_allocation) return !was_driver_asked && shortage.could_pool_grow();
  return refusal.free_bytes >= refusal.bytes && (refusal.cap_bytes || !was_driver_asked) &&
         (!was_driver_asked || refusal.cache.reserved_bytes + refusal.bytes > refusal.cap_bytes);
}

// What the asker could not have had back by itself. Of a cache that was seen into, only what is idle counts.
uint64_t bytes_outside(const Shortage& shortage, const Holder& holder) {
  if (shortage.is_of_cache(holder))
    return shortage.refusal != nullptr || shortage.cache == nullptr ? 0 : shortage.idle_bytes();
  if (holder.category == Category::kLocalMemory) return shortage.resize == nullptr ? holder.bytes : 0;
  if (shortage.refusal != nullptr) return holder.bytes;
  const bool is_anothers_cache =
      caching_allocator(holder) != nullptr && holder.owner != shortage.origin().owner;
  return is_anothers_cache ? holder.bytes : 0;
}

void find_cause(Shortage& shortage) {
  if (const RefusalReport* refusal = shortage.refusal) {
    // Its holes may be another allocator's memory.
    if (shortage.allocator->sub_allocation && shortage.allocator->sub_allocation->shares_blocks) return;
    if (is_fragmented(shortage, *refusal) || needs_holes_of_pool(shortage, *refusal))
      shortage.cause = ShortageCause::kFragmentation;
    if (!shortage.cause && is_capped(shortage, *refusal)) shortage.cause = ShortageCause::kCapped;
  }
  if (shortage.cause || !shortage.needed_bytes || !shortage.free_bytes || shortage.device == nullptr) return;
  const uint64_t least =
      std::max(shortage.device->total_bytes.value_or(0) / kNotablePart, shortage.lacking_bytes.value_or(0));
  uint64_t outside = 0;
  const Holder* outsider = nullptr;
  for (const Holder& holder : shortage.holders) {
    outside += bytes_outside(shortage, holder);
    if (outsider == nullptr || bytes_outside(shortage, holder) > bytes_outside(shortage, *outsider))
      outsider = &holder;
  }
  if (shortage.others_bytes >= std::max(least, outside)) {
    shortage.cause = ShortageCause::kOtherProcess;
  } else if (outside >= least) {
    shortage.cause = ShortageCause::kHeldOutside;
    shortage.outsider = outsider;
  } else if (shortage.refusal != nullptr || caching_allocator(shortage.origin()) == nullptr) {
    // A cache that was not seen into may be full or only in pieces.
    shortage.cause = ShortageCause::kTooLarge;
  }
}

Shortage weighed(Shortage shortage) {
  if (shortage.needed_bytes && shortage.free_bytes &&
      *shortage.needed_bytes + kMarginBytes > *shortage.free_bytes) {
    const uint64_t lacking = *shortage.needed_bytes + kMarginBytes - *shortage.free_bytes;
    shortage.lacking_bytes = rounded_up(lacking, kPageBytes);
  }
  for (const Holder& holder : shortage.holders) shortage.own_bytes += holder.bytes;
  const uint64_t total_bytes = shortage.device != nullptr ? shortage.device->total_bytes.value_or(0) : 0;
  if (shortage.free_bytes && total_bytes >= shortage.own_bytes + *shortage.free_bytes + kNotableOthersBytes)
    shortage.others_bytes = total_bytes - shortage.own_bytes - *shortage.free_bytes;
  find_cause(shortage);
  return shortage;
}

// Nothing if an allocator's refusal tells of it.
std::optional<Shortage> shortage_of(const FailedCall& failure, const ProcessReport& process) {
  Shortage shortage{.failure = &failure,
                    .process = &process,
                    .holders = failure.holders,
                    .needed_bytes = failure.requested_bytes ? failure.requested_bytes : failure.refused_bytes,
                    .free_bytes = failure.free_bytes};
  const auto device = std::ranges::find(process.devices, failure.device, &DeviceReport::ordinal);
  if (device == process.devices.end()) return shortage;
  shortage.device = &*device;
  for (const Resize& resize : device->local_memory) {
    if (resize.failed && resize.start_ns == failure.first_ns) shortage.resize = &resize;
  }
  const Allocator* asker = caching_allocator(failure.origin);
  for (const AllocatorReport& allocator : device->all_allocators()) {
    const bool has_asked =
        failure.allocator == allocator.name || (asker != nullptr && asker->id == allocator.name);
    if (allocator.refusal && has_asked) return std::nullopt;
    if (!allocator.at_failed_call) continue;
    shortage.allocator = &allocator;
    shortage.cache = &*allocator.at_failed_call;
  }
  return shortage;
}

}  // namespace

bool Shortage::is_of_cache(const Holder& holder) const {
  return allocator != nullptr && cache_of(holder) == allocator->name;
}

std::vector<Shortage> shortages_in(const ProcessReport& process) {
  std::map<const DeviceReport*, Shortage> firsts;
  const auto add = [&](const Shortage& shortage) {
    Shortage& first = firsts.try_emplace(shortage.device, shortage).first->second;
    if (shortage.time_ns() < first.time_ns()) first = shortage;
  };
  for (const FailedCall& failure : process.failed_calls) {
    if (!failure.lacked_memory() || failure.recovered) continue;
    if (const std::optional<Shortage> shortage = shortage_of(failure, process)) add(*shortage);
  }
  for (const DeviceReport& device : process.devices) {
    for (const AllocatorReport& allocator : device.all_allocators()) {
      if (allocator.unrecovered_refusal() == nullptr) continue;
      const RefusalReport& refusal = *allocator.unrecovered_refusal();
      add({.refusal = &refusal,
           .process = &process,
           .device = &device,
           .allocator = &allocator,
           .cache = &refusal.cache,
           .holders = refusal.holders,
           .needed_bytes = refusal.bytes,
           .free_bytes = refusal.free_bytes});
    }
  }
  std::vector<Shortage> shortages;
  shortages.reserve(firsts.size());
  for (const auto& [device, shortage] : firsts) shortages.push_back(weighed(shortage));
  std::ranges::sort(shortages, {}, &Shortage::time_ns);
  if (!shortages.empty()) shortages.front().grown = growth_before_shortage(process);
  for (Shortage& shortage : shortages) {
    shortage.cause_but_for_growth = shortage.cause;
    // With no roles, a model that is too large grows just as a leak does.
    const CacheState* cache = shortage.cache;
    const bool has_grown = cache != nullptr && cache->growth &&
                           (!shortage.allocator->sub_allocation || !listed(cache->growth->holders).empty());
    if (has_grown || shortage.grown || shortage.has_growing_kv_cache())
      shortage.cause = ShortageCause::kGrowth;
  }
  return shortages;
}

}  // namespace gmt::reports
