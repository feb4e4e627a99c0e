// Findings about time. Those about the program need the time to matter, both as a share and in itself.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "reports/findings/kinds.h"
#include "reports/frameworks/frameworks.h"
#include "reports/text/endings.h"
#include "reports/text/names.h"
#include "reports/text/quantities.h"

namespace gmt::reports {
namespace {

constexpr double kNotableShare = 0.1;
constexpr uint64_t kNotableNs = 1'000'000;
constexpr double kNotableOccupancyGain = 1.3;
// Up to this share, the totals are as good as their percentiles.
constexpr double kNotableUntimedShare = 0.01;
// Any process may end with this many queued, or with their times on the way.
constexpr uint64_t kLaunchesInFlight = 2000;

uint64_t kernel_time_ns(const ProcessReport& process) {
  uint64_t total = 0;
  for (const Kernel& kernel : process.kernels) total += kernel.time_ns ? kernel.time_ns->total : 0;
  return total;
}

bool matters(uint64_t ns, uint64_t total_ns) {
  return ns >= kNotableNs && share_of(ns, total_ns) >= kNotableShare;
}

// Shared memory usually grows with the block, so it promises nothing; nor does a grid too small to fill the
// GPU.
bool could_gain(const Variant& variant, const ProcessReport& process) {
  const auto device = std::ranges::find(process.devices, variant.device, &DeviceReport::ordinal);
  if (device == process.devices.end() || !variant.grid || variant.occupancy_limit == "shared_memory")
    return false;
  return variant.suggested_occupancy.value_or(0) >= kNotableOccupancyGain * variant.occupancy.value_or(1) &&
         volume(*variant.grid) > variant.resident_blocks.value_or(0) * device->sms.value_or(0);
}

std::string why_limited(const Variant& variant) {
  const std::string blocks = counted(variant.resident_blocks.value_or(0), "block");
  if (variant.occupancy_limit == "registers")
    return fmt::format("{} registers a thread leave room for {} on an SM", variant.registers.value_or(0),
                       blocks);
  return variant.occupancy_limit == "blocks"
             ? fmt::format("an SM holds at most {}", blocks)
             : fmt::format("an SM has threads for only {} of that size", blocks);
}

Detections<const Variant*> find_low_occupancy(const ProcessReport& process) {
  Detections<const Variant*> found;
  const uint64_t total_ns = kernel_time_ns(process);
  for (const Kernel& kernel : process.kernels) {
    const Variant* worst = nullptr;
    uint64_t ns = 0;
    for (const Variant& variant : kernel.variants) {
      if (!variant.time_ns || !could_gain(variant, process)) continue;
      if (worst == nullptr) worst = &variant;
      if (variant.block == worst->block) ns += variant.time_ns->total;
    }
    // NVIDIA's libraries and the frameworks choose their own shapes, and their users cannot change them.
    if (worst == nullptr || is_known_library(kernel.owner) || !matters(ns, total_ns)) continue;
    found.push_back({fmt::format("{} takes {} of the kernel time ({}) in blocks of {} threads, at a "
                                 "predicted occupancy of {}: {}.",
                                 short_name(kernel.name), percent_text(share_of(ns, total_ns)), time_text(ns),
                                 dim_text(worst->block.value_or(Dim3{})),
                                 percent_text(worst->occupancy.value_or(0)), why_limited(*worst)),
                     kernel.name, worst});
  }
  return found;
}

std::string how_to_occupy(const Variant* variant) {
  return fmt::format(
      "Try {} threads a block, for a predicted {}, and measure: the highest occupancy does not always win.",
      variant->suggested_block.value_or(0), percent_text(variant->suggested_occupancy.value_or(0)));
}

Detections<const ManagedAllocation*> find_costly_faults(const ProcessReport& process) {
  uint64_t fault_ns = 0;
  uint64_t faults = 0;
  for (const ManagedAllocation& allocation : process.managed) {
    fault_ns += allocation.fault_ns.value_or(0);
    faults += allocation.gpu_faults.value_or(0);
  }
  const uint64_t total_ns = kernel_time_ns(process);
  if (!matters(fault_ns, total_ns)) return {};
  const ManagedAllocation& worst = process.managed.front();
  return {
      {fmt::format(
           "{} in managed memory took {} to serve, while all kernels took {}. The most, {}, went to the {} "
           "allocated{}, which moved {} to the GPU and {} back.",
           counted(faults, "GPU page fault"), time_text(fault_ns), time_text(total_ns),
           time_text(worst.fault_ns.value_or(0)), size_text(worst.bytes), at_site(worst.origin),
           size_text(worst.to_device_bytes.value_or(0)), size_text(worst.to_host_bytes.value_or(0))),
       site_text(worst.origin.site), &worst}};
}

const char* how_to_avoid_faults(const ManagedAllocation* /*allocation*/) {
  return "Call cudaMemPrefetchAsync before the kernels that use it, or keep it in plain device memory.";
}

Detections<const ProcessReport*> find_timing_gap(const ProcessReport& process) {
  const TimingSummary& timing = process.timing;
  if (timing.state == TimingMode::kOff || timing.state == TimingMode::kSampled ||
      timing.state == TimingMode::kOnDemand ||
      timing.timed_launches + timing.launches_in_whole_graphs >= timing.launches)
    return {};
  // A worker that leaves by _exit does nothing wrong, and its screen says that its last times may be missing.
  const bool was_always_on = timing.state == TimingMode::kOn && !timing.interrupted_by;
  // One that still runs has yet to deliver them.
  if (was_always_on && (left_in_good_order(process) || process.running)) return {};
  const uint64_t untimed = timing.launches - timing.timed_launches - timing.launches_in_whole_graphs;
  if (share_of(untimed, timing.launches) <= kNotableUntimedShare ||
      (was_always_on && untimed <= kLaunchesInFlight))
    return {};
  return {{fmt::format("{} of {} went untimed: {}.", grouped(timing.launches - timing.timed_launches),
                       counted(timing.launches, "launch", "launches"), fmt::join(timing.gaps, "; ")),
           std::nullopt, &process}};
}

std::string how_to_time_all(const ProcessReport* process) {
  const char* advice = "Synchronise before exit to have the last launches timed.";
  if (process->timing.state == TimingMode::kTakenOver || process->timing.interrupted_by) {
    advice = "Run without the other profiler to time them all.";
  } else if (process->timing.state == TimingMode::kUnavailable) {
    advice = "`gpumemtrace doctor` says how to get timing.";
  } else if (!process->complete) {
    advice = "The times of the last second or so reach the file later, or at a normal exit.";
  }
  return fmt::format("Memory figures and launch counts are not affected. {}", advice);
}

constexpr auto kSpeedKinds = std::to_array<FindingKind>({
    {"managed-memory", 90, advised<find_costly_faults, how_to_avoid_faults>},
    {"occupancy", 100, advised<find_low_occupancy, how_to_occupy>, {.match = InDiff::Match::kByKernel}},
    // It is about the tracing, and `diff` has a warning for that.
    {"timing-gap", 110, advised<find_timing_gap, how_to_time_all>, {.match = InDiff::Match::kAlways}},
});

}  // namespace

std::span<const FindingKind> speed_findings() { return kSpeedKinds; }

}  // namespace gmt::reports
