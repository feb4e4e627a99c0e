// Findings about an allocator whose tensors were seen: what grows in it, and what it holds for nothing.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <vector>

#include "reports/findings/holder_words.h"
#include "reports/findings/kinds.h"
#include "reports/findings/tensor_words.h"
#include "reports/frameworks/frameworks.h"
#include "reports/frameworks/settings.h"
#include "reports/text/names.h"
#include "reports/text/quantities.h"
#include "reports/text/tensor_text.h"

namespace gmt::reports {
namespace {

std::vector<const AllocatorReport*> seen_allocators(const ProcessReport& process) {
  std::vector<const AllocatorReport*> all;
  for (const DeviceReport& device : process.devices) {
    for (const AllocatorReport& allocator : device.all_allocators()) {
      if (allocator.seen_inside) all.push_back(&allocator);
    }
  }
  return all;
}

// The finding about the lack of memory then tells of the growth.
bool has_grown_until_shortage(const AllocatorReport& allocator) {
  const RefusalReport* refusal = allocator.unrecovered_refusal();
  return (refusal != nullptr && refusal->cache.growth) ||
         (allocator.at_failed_call && allocator.at_failed_call->growth);
}

GrowthKind fate_of(const TensorGrowth& growth) {
  if (is_kept_elsewhere(growth.sent)) return GrowthKind::kKeptElsewhere;
  return growth.released || growth.replaces == true ? GrowthKind::kGrowth : GrowthKind::kLeak;
}

uint64_t bytes_held_by(std::span<const TensorHolder> holders) {
  uint64_t bytes = 0;
  for (const TensorHolder& holder : holders) bytes += holder.bytes;
  return bytes;
}

// What the allocator could still take, if it had the GPU to itself.
std::optional<RoomToGrow> room_for(const AllocatorReport& allocator, const ProcessReport& process) {
  for (const DeviceReport& device : process.devices) {
    const auto is_this = [&](const AllocatorReport& other) { return &other == &allocator; };
    if (std::ranges::none_of(device.all_allocators(), is_this) || device.total_bytes <= device.peak_bytes)
      continue;
    // A pool that takes its memory at the start fails long before the GPU is full.
    if (allocator.sub_allocation) continue;
    const uint64_t free_bytes = device.total_bytes.value_or(0) - device.peak_bytes;
    const uint64_t cap_bytes = allocator.cap_bytes.value_or(UINT64_MAX);
    const uint64_t allowed_bytes = cap_bytes - std::min(cap_bytes, allocator.peak_live_bytes.value_or(0));
    return RoomToGrow{std::min(free_bytes, allowed_bytes), allowed_bytes < free_bytes};
  }
  return std::nullopt;
}

template <GrowthKind kFate>
Detections<std::string> find_tensor_growth(const ProcessReport& process) {
  Detections<std::string> found;
  const char* release =
      process.running ? " They have since been released." : " They were released only at the end.";
  for (const AllocatorReport* allocator : seen_allocators(process)) {
    const std::optional<TensorGrowth>& growth = allocator->growth;
    if (!growth || fate_of(*growth) != kFate || has_grown_until_shortage(*allocator)) continue;
    const std::span<const TensorHolder> holders = listed(growth->holders);
    const std::optional<RoomToGrow> room =
        kFate == GrowthKind::kLeak ? room_for(*allocator, process) : std::nullopt;
    found.push_back({growth_rate_text(*growth, room) + " " + tensor_growth_text(*growth, allocator->name) +
                         (kFate == GrowthKind::kGrowth && growth->released ? release : ""),
                     framework_name(allocator->name),
                     how_to_stop_growth(*growth, allocator->name),
                     0,
                     {.site = main_line_of(*growth).origin.site,
                      .bytes = std::max(growth->bytes, bytes_held_by(holders)),
                      .needs = {.tensors = true},
                      .holder = holders.empty() ? std::nullopt : Text{holders.front().path}}});
  }
  return found;
}

std::string tensor_growth_advice(const std::string& advice) { return advice; }

struct IdleCache {
  enum class Why : uint8_t { kUnknown, kSizes, kStreams, kGraphs, kPreallocation };
  Why why = Why::kUnknown;
  uint64_t bytes = 0;
  const AllocatorReport* allocator = nullptr;
  const ProcessReport* process = nullptr;
};

IdleCache idle_cache_of(const AllocatorReport& allocator, const ProcessReport& process) {
  IdleCache idle{.bytes = allocator.idle_bytes()};
  idle.allocator = &allocator;
  idle.process = &process;
  if (allocator.sub_allocation && allocator.sub_allocation->preallocates)
    idle.why = IdleCache::Why::kPreallocation;
  if (listed(allocator.pools).size() > 1 && allocator.idle_pool_bytes() >= idle.bytes / 2) {
    idle.why = IdleCache::Why::kGraphs;
    return idle;
  }
  // With expandable segments or a driver's pool, nothing shows why.
  if (allocator.expandable != false) return idle;
  const uint64_t unreachable = allocator.unreachable_bytes.value_or(0);
  if (unreachable >= idle.bytes / 2) idle.why = IdleCache::Why::kStreams;
  if (unreachable <= idle.bytes / 10) idle.why = IdleCache::Why::kSizes;
  return idle;
}

// What the replay says that the advice would save; nothing if there was none.
Count replayed_saving(const IdleCache& idle) {
  const std::optional<ReplayReport>& replay = idle.allocator->replay;
  if (!replay || replay->problem ||
      (idle.why != IdleCache::Why::kSizes && idle.why != IdleCache::Why::kGraphs))
    return std::nullopt;
  const auto remedy = std::ranges::find(
      replay->remedies, idle.why == IdleCache::Why::kSizes ? "expandable-segments" : "shared-graph-pool",
      &Remedy::id);
  return remedy != replay->remedies.end() ? remedy->saving_bytes : 0;
}

// Where the cache grew the most.
std::optional<Site> growing_site(const ProcessReport& process, const AllocatorReport& allocator) {
  std::map<std::optional<Site>, uint64_t> sums;
  for (const DeviceReport& device : process.devices) {
    for (const LedgerLine& line : device.ledger)
      sums[line.origin.site] += line.allocator == allocator.name ? line.bytes : 0;
  }
  const auto largest = std::ranges::max_element(sums, {}, [](const auto& sum) { return sum.second; });
  return largest != sums.end() && largest->second > 0 ? largest->first : std::nullopt;
}

// One that grows by doubling is often half empty, and no setting changes that.
bool may_rightly_be_idle(const AllocatorReport& allocator) {
  const std::optional<SubAllocation>& sub_allocation = allocator.sub_allocation;
  return sub_allocation && (!sub_allocation->preallocates || sub_allocation->shares_blocks ||
                            sub_allocation->overlaps > 0 || sub_allocation->unknown_frees > 0);
}

std::string what_is_idle(const IdleCache& idle, const std::optional<Site>& site) {
  const std::string& name = idle.allocator->name;
  const uint64_t needed = idle.allocator->peak_live_bytes.value_or(0);
  if (idle.why == IdleCache::Why::kPreallocation) {
    return fmt::format("{} preallocated {}{}, but its {} never took more than {}.", framework_name(name),
                       size_text(needed + idle.bytes), at_site(site), items_name(name), size_text(needed));
  }
  if (idle.why == IdleCache::Why::kGraphs) {
    const std::span<const PrivatePool> pools = listed(idle.allocator->pools);
    uint64_t bytes = 0;
    for (const PrivatePool& pool : pools) bytes += pool.reserved_bytes;
    return fmt::format("{} hold {}{}, but the tensors never took more than {}.",
                       counted(pools.size(), "private pool"), size_text(bytes),
                       at_site(pools.front().site, ", the largest made at "), size_text(needed));
  }
  return fmt::format("{} grew to {}{}, but its tensors never took more than {}.{}", cache_label(name),
                     size_text(needed + idle.bytes), at_site(site, ", most of all at "), size_text(needed),
                     idle.why == IdleCache::Why::kSizes ? " Its free blocks were too small for later tensors."
                     : idle.why == IdleCache::Why::kStreams
                         ? " It had free blocks, but they belonged to other streams or graphs."
                         : "");
}

Detections<IdleCache> find_idle_caches(const ProcessReport& process) {
  Detections<IdleCache> found;
  for (const AllocatorReport* allocator : seen_allocators(process)) {
    const IdleCache idle = idle_cache_of(*allocator, process);
    const uint64_t needed = allocator->peak_live_bytes.value_or(0);
    const bool was_refused = allocator->unrecovered_refusal() != nullptr;
    if (!allocator->lay_idle() || allocator->growth || was_refused || allocator->at_failed_call ||
        allocator->mismatch_bytes > 0 || may_rightly_be_idle(*allocator))
      continue;
    const std::optional<Site> site = growing_site(process, *allocator);
    const bool is_for_sizes = idle.why == IdleCache::Why::kSizes;
    // Expandable segments leave some room unused too, which is a small part only of a large saving.
    const uint64_t estimated_bytes = is_for_sizes && idle.bytes >= 3 * needed ? idle.bytes : 0;
    const std::optional<ReplayReport>& replay = allocator->replay;
    found.push_back(
        {what_is_idle(idle, site),
         framework_name(allocator->name),
         idle,
         0,
         {.site = site,
          .bytes = idle.bytes,
          .saving_bytes = known(replayed_saving(idle).value_or(estimated_bytes)),
          .needs = {.tensors = true},
          .remedies = replay && !replay->problem ? std::optional{replay->remedies} : std::nullopt}});
  }
  return found;
}

std::string how_to_shrink_cache(const IdleCache& idle) {
  const Count saving_bytes = replayed_saving(idle);
  if (saving_bytes == 0) return "";
  switch (idle.why) {
    case IdleCache::Why::kGraphs:
      return "Each graph has a pool of its own. Give graphs that never run at the same time one "
             "pool=torch.cuda.graph_pool_handle().";
    case IdleCache::Why::kSizes:
      return fmt::format("Set {}, which lets a block grow and so frees {}{}.",
                         expandable_setting(*idle.process), saving_bytes ? "" : "up to ",
                         size_text(saving_bytes.value_or(idle.bytes)));
    case IdleCache::Why::kStreams:
      return "Each stream and each graph's pool has a cache of its own. Do work that need not overlap on one "
             "stream.";
    case IdleCache::Why::kPreallocation:
      return advice_about(idle.allocator->name, &Allocator::how_to_preallocate_less, *idle.process);
    case IdleCache::Why::kUnknown: break;
  }
  return "";
}

constexpr auto kTensorKinds = std::to_array<FindingKind>({
    {"leak", 45, advised<find_tensor_growth<GrowthKind::kLeak>, tensor_growth_advice>},
    {"growth", 45, advised<find_tensor_growth<GrowthKind::kGrowth>, tensor_growth_advice>},
    {"kept-elsewhere", 45, advised<find_tensor_growth<GrowthKind::kKeptElsewhere>, tensor_growth_advice>},
    {"idle-cache", 65, advised<find_idle_caches, how_to_shrink_cache>},
});

}  // namespace

std::span<const FindingKind> tensor_findings() { return kTensorKinds; }

}  // namespace gmt::reports
