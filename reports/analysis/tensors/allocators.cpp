#include "reports/analysis/tensors/allocators.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "reports/analysis/tensors/segments.h"
#include "reports/analysis/tensors/sub_allocators.h"
#include "reports/analysis/tensors/tensor_holders.h"
#include "reports/analysis/tensors/tensor_lines.h"
#include "reports/analysis/tensors/tensors_at.h"
#include "reports/frameworks/frameworks.h"
#include "reports/frameworks/settings.h"
#include "reports/model/report.h"

namespace gmt::reports {
namespace {

AllocatorReport& named_allocator(std::vector<AllocatorReport>& allocators, const std::string& name) {
  const auto known = std::ranges::find(allocators, name, &AllocatorReport::name);
  return known != allocators.end() ? *known : allocators.emplace_back(AllocatorReport{name});
}

// A MemPool's own allocator takes its blocks in a call from PyTorch's cache, which then hands them out.
bool is_from_pools_allocator(const LedgerLine& line) {
  const auto is_pytorchs_cache = [](const StackFrame& frame) {
    const Allocator* allocator = caching_allocator(frame.module, std::nullopt);
    return allocator != nullptr && allocator->id == "pytorch";
  };
  return line.category == Category::kAllocations && caching_allocator(line.origin) == nullptr &&
         std::ranges::any_of(line.origin.stack, is_pytorchs_cache);
}

// Such an allocator may map its blocks too, as vLLM's does, and that does not make them expandable.
bool has_mapped_only_for_pools(std::span<const LedgerLine> ledger) {
  bool has_any = false;
  for (const LedgerLine& line : ledger) {
    if (line.allocator != "pytorch" || line.origin.call != "cuMemCreate") continue;
    if (!is_from_pools_allocator(line)) return false;
    has_any = true;
  }
  return has_any;
}

// An allocator's library also makes contexts and streams, which are no part of its cache.
void mark_cached(std::vector<LedgerLine>& ledger, const Text& pools_user) {
  for (LedgerLine& line : ledger) {
    // A request that does not grow the driver's pool has no stack.
    if (line.category == Category::kAsyncPools && !line.origin.owner) line.allocator = pools_user;
    if (const Allocator* allocator = allocator_of_block(line.category, line.origin))
      line.allocator = allocator->id;
    if (is_from_pools_allocator(line)) line.allocator = "pytorch";
  }
}

TensorTimeline timeline_of(const tally::TensorTimeline& moments, Roles& roles) {
  TensorTimeline timeline;
  for (size_t role = 0; role < kTensorRoles; ++role)
    timeline.series.push_back({static_cast<TensorRole>(role)});
  std::array<uint64_t, kTensorRoles> live_bytes{};
  for (const auto& [level, changes] : moments.moments) {
    timeline.time_ns.push_back(level.time_ns);
    timeline.reserved_bytes.push_back(level.reserved_bytes);
    for (const auto& [stack, life, bytes] : changes.all)
      live_bytes.at(static_cast<size_t>(roles.role_of(stack, life))) += static_cast<uint64_t>(bytes);
    for (size_t role = 0; role < kTensorRoles; ++role)
      timeline.series[role].bytes.push_back(live_bytes.at(role));
  }
  std::erase_if(timeline.series, [](const RoleSeries& series) {
    return std::ranges::all_of(series.bytes, [](uint64_t bytes) { return bytes == 0; });
  });
  return timeline;
}

// Nothing unless the history has every pass, which that of an older format's checkpoint does not.
std::optional<std::vector<StepCount>> step_counts(const tally::History& history, uint64_t backward_passes) {
  std::vector<StepCount> counts;
  uint64_t steps = 0;
  for (const tally::History::Epoch& epoch : history.epochs) {
    steps += epoch.backward_passes;
    if (epoch.backward_passes > 0) counts.push_back({epoch.end_ns, steps});
  }
  if (steps == 0 || steps != backward_passes) return std::nullopt;
  return counts;
}

// In a cache that is mostly in use, an empty segment is only waiting for its next tensor.
uint64_t unreachable_bytes(const tally::Cache& cache) {
  uint64_t bytes = 0;
  for (const auto& [spare_bytes, before] : cache.spare_segments)
    bytes += before.reserved_bytes >= before.live_bytes + before.live_bytes / 2 ? spare_bytes : 0;
  return bytes;
}

// A forward pass that no backward pass follows is of no step.
Count step_of_peak(const tally::Cache& cache, Phase phase, uint64_t backward_passes) {
  if (phase == Phase::kOther || phase == Phase::kLoading) return std::nullopt;
  const uint64_t step = cache.peak.backward_passes + (phase == Phase::kForward ? 1 : 0);
  return step <= backward_passes ? known(step) : std::nullopt;
}

void keep_largest(std::vector<Segment> segments, AllocatorReport& report) {
  constexpr size_t kMaxSegments = 400;
  constexpr size_t kMaxPieces = 4000;
  report.omitted_segments = segments.size() - std::min(segments.size(), kMaxSegments);
  segments.resize(segments.size() - report.omitted_segments);
  size_t room = kMaxPieces;
  for (Segment& segment : segments) {
    if (segment.pieces && segment.pieces->size() > room) segment.pieces.reset();
    if (segment.pieces) room -= segment.pieces->size();
  }
  report.segments = std::move(segments);
}

void see_end(const tally::Cache& cache, CallSites& sites, AllocatorReport& report) {
  const TensorsAt tensors{cache, cache.end, sites};
  report.end_ledger = tensor_lines(tensors.all(), sites);
  std::vector<PrivatePool> pools = private_pools(cache.segments_at(cache.end), tensors.all(), sites);
  if (!pools.empty()) report.pools = std::move(pools);
}

void see_inside(const tally::Cache& cache, uint64_t backward_passes, CallSites& sites,
                AllocatorReport& report) {
  report.seen_inside = true;
  report.peak_reserved_bytes = cache.peak_reserved_bytes;
  report.peak_live_bytes = cache.peak.level.live_bytes;
  report.end_reserved_bytes = cache.end.level.reserved_bytes;
  report.end_live_bytes = cache.end.level.live_bytes;
  report.peak_ns = cache.peak.level.time_ns;
  report.peak_phase = phase_at(cache, cache.peak, sites.roles);
  report.peak_step = step_of_peak(cache, *report.peak_phase, backward_passes);
  report.reserved_at_peak_bytes = cache.peak.level.reserved_bytes;
  report.tensors = cache.made;
  const std::vector<tally::LiveSegment> segments = cache.segments_at(cache.peak);
  if (cache.allocator.sub_allocates) {
    report.sub_allocation = report_sub_allocation(cache.sub_allocation, report.name, sites);
  } else if (!cache.allocator.is_driver_pool) {
    report.mismatch_bytes = cache.mismatch_bytes;
    report.expandable = std::ranges::any_of(segments, &tally::LiveSegment::is_mapped);
    report.unreachable_bytes = unreachable_bytes(cache);
  }
  see_end(cache, sites, report);
  const TensorsAt at_peak{cache, cache.peak, sites};
  report.ledger = tensor_lines(at_peak.all(), sites);
  keep_largest(occupied_segments(segments, at_peak.all(), sites.roles), report);
  report.timeline = timeline_of(cache.timeline, sites.roles);
  report_census(cache, sites, report);
}

// A call overrides the variable. A cap that the cache has passed was set late or was ignored.
Count cap_of_pytorch(const tally::Cache& cache, const tally::Caches& caches, const DeviceReport& device,
                     const ProcessReport& process) {
  const auto call = caches.fraction_bits.find(device.ordinal);
  const double fraction = call != caches.fraction_bits.end() ? std::bit_cast<double>(call->second)
                                                             : fraction_in_settings(process).value_or(1);
  const bool is_cap = fraction > 0 && fraction < 1;
  if (!is_cap) return std::nullopt;
  const auto bytes = static_cast<uint64_t>(fraction * static_cast<double>(device.total_bytes.value_or(0)));
  return bytes >= cache.peak_reserved_bytes ? known(bytes) : std::nullopt;
}

bool has_done_anything(const tally::Cache& cache) {
  return cache.made + cache.refusals + cache.sub_allocation.unknown_frees +
             cache.sub_allocation.strays.count >
         0;
}

}  // namespace

Phase phase_at(const tally::Cache& cache, const tally::Snapshot& moment, Roles& roles) {
  return cache.allocator.sub_allocates ? Phase::kOther : roles.of_stack(moment.stack).phase;
}

AllocatorReport* report_of(const tally::Cache& cache, const Catalog& catalog, ProcessReport& process) {
  const auto device = std::ranges::find(process.devices, cache.allocator.device, &DeviceReport::ordinal);
  if (device == process.devices.end() || !has_done_anything(cache)) return nullptr;
  std::optional<std::vector<AllocatorReport>>& allocators = device->allocators;
  return allocators ? &named_allocator(*allocators, catalog.texts.at(cache.allocator.name).text) : nullptr;
}

void report_allocators(const tally::Caches& caches, const tally::History& history, const Catalog& catalog,
                       CallSites& sites, ProcessReport& process) {
  for (const tally::Cache& cache : caches.all) {
    const uint32_t ordinal = cache.allocator.device;
    if (!cache.allocator.sub_allocates ||
        std::ranges::find(process.devices, ordinal, &DeviceReport::ordinal) != process.devices.end())
      continue;
    process.notes.push_back(fmt::format(
        "The allocator \"{}\" is said to be on GPU {}, where the process has no memory, so it is left out.",
        catalog.texts.at(cache.allocator.name).text, static_cast<int32_t>(ordinal)));
  }
  for (DeviceReport& device : process.devices) {
    std::vector<AllocatorReport>& allocators = device.allocators.emplace();
    Text pools_user;
    for (const tally::Cache& cache : caches.all) {
      if (cache.allocator.device != device.ordinal || !has_done_anything(cache)) continue;
      const std::string& name = catalog.texts.at(cache.allocator.name).text;
      AllocatorReport& report = named_allocator(allocators, name);
      see_inside(cache, caches.backward_passes, sites, report);
      if (report.timeline && !cache.allocator.sub_allocates)
        report.timeline->steps = step_counts(history, caches.backward_passes);
      if (cache.allocator.is_driver_pool) pools_user = name;
      if (report.expandable.has_value()) report.cap_bytes = cap_of_pytorch(cache, caches, device, process);
    }
    mark_cached(device.ledger, pools_user);
    mark_cached(device.end_ledger, pools_user);
    if (has_mapped_only_for_pools(device.ledger)) {
      std::optional<bool>& expandable = named_allocator(allocators, "pytorch").expandable;
      if (expandable) expandable = false;
    }
    for (const tally::Cache& cache : caches.all) {
      if (cache.allocator.device != device.ordinal || !cache.allocator.sub_allocates) continue;
      for (std::vector<LedgerLine>* ledger : {&device.ledger, &device.end_ledger})
        mark_sub_allocated(cache.sub_allocation, catalog.texts.at(cache.allocator.name).text, sites, *ledger);
    }
    for (const LedgerLine& line : device.ledger) {
      if (line.allocator) named_allocator(allocators, *line.allocator).held_at_peak_bytes += line.bytes;
    }
    for (AllocatorReport& allocator : allocators) {
      if (allocator.name == "cupy" && !allocator.seen_inside)
        report_pooled_arrays(device.ordinal, sites, allocator);
    }
  }
}

}  // namespace gmt::reports
