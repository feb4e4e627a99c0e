// Findings about memory that is given back only to be taken again.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <string>

#include "reports/findings/kinds.h"
#include "reports/frameworks/frames.h"
#include "reports/frameworks/frameworks.h"
#include "reports/frameworks/settings.h"
#include "reports/text/names.h"
#include "reports/text/quantities.h"

namespace gmt::reports {
namespace {

constexpr uint64_t kNotableRegrowths = 10;

Detections<const Churn*> find_pool_churn(const ProcessReport& process) {
  Detections<const Churn*> found;
  for (const DeviceReport& device : process.devices) {
    if (!device.pool_churn || device.pool_churn->regrowths < kNotableRegrowths) continue;
    const Churn& churn = *device.pool_churn;
    found.push_back(
        {fmt::format("The pool behind {}{} shrank and grew again {} times, by {} on average, which stalled "
                     "it for {} in all. Its release threshold is {}.",
                     churn.origin.name_as_written(), at_site(churn.origin), grouped(churn.regrowths),
                     size_text(churn.regrown_bytes / churn.regrowths), time_text(churn.regrowth_ns),
                     churn.release_threshold_bytes == 0 ? "0, the default"
                                                        : size_text(churn.release_threshold_bytes)),
         churn.origin.call,
         &churn,
         0,
         {.site = churn.origin.site, .bytes = churn.regrown_bytes / churn.regrowths}});
  }
  return found;
}

std::string how_to_keep_pool(const Churn* churn) {
  const uint64_t each_bytes = churn->regrown_bytes / churn->regrowths;
  return fmt::format(
      "A pool gives back all above its threshold at each synchronisation, and at each trim. Set "
      "cudaMemPoolAttrReleaseThreshold to at least {}, or to UINT64_MAX.",
      size_text(each_bytes + std::min(churn->release_threshold_bytes, UINT64_MAX - each_bytes)));
}

bool is_mostly_retries(const AllocationChurn& churn) { return 2 * churn.retries > churn.cycles; }

std::string who_churned(const AllocationChurn& churn) {
  const Allocator* allocator = caching_allocator(churn.origin);
  const std::string who =
      allocator != nullptr ? fmt::format("{}'s allocator", allocator->name) : churn.origin.name_as_written();
  return fmt::format("{}{} freed {} in {}{}, and {} a cycle was taken again.", who, at_site(churn.origin),
                     counted(churn.frees, "block"), counted(churn.cycles, "cycle"),
                     is_mostly_retries(churn) ? " because it had no room" : "",
                     size_text(churn.retaken_bytes / churn.cycles));
}

struct ChurnEvidence {
  const AllocationChurn* churn;
  const ProcessReport* process;
};

// Its retries were then only the first signs of what the finding about the lack of memory tells.
bool has_run_out(const DeviceReport& device) {
  return std::ranges::any_of(device.all_allocators(), [](const AllocatorReport& allocator) {
    return allocator.unrecovered_refusal() != nullptr;
  });
}

Detections<ChurnEvidence> find_allocation_churn(const ProcessReport& process) {
  Detections<ChurnEvidence> found;
  for (const DeviceReport& device : process.devices) {
    if (!device.allocation_churn) continue;
    const AllocationChurn& churn = *device.allocation_churn;
    // NCCL's buffers go with their communicator, and destroying that is the cure for their piling up.
    if (churn.origin.owner.value_or("").starts_with("libnccl")) continue;
    if (is_mostly_retries(churn) && has_run_out(device)) continue;
    const uint64_t loop_ns = churn.last_ns - churn.first_ns;
    found.push_back(
        {fmt::format(
             "{} Those calls took {} a cycle, {} of the loop's {}. The frees that may also have waited "
             "for the GPU took {} a cycle more.",
             who_churned(churn), time_text(churn.own_ns() / churn.cycles),
             percent_text(share_of(churn.own_ns(), loop_ns)), time_text(loop_ns),
             time_text(churn.waiting_free_ns / churn.cycles)),
         churn.origin.call,
         {&churn, &process},
         0,
         {.site = churn.origin.site, .bytes = churn.retaken_bytes / churn.cycles}});
  }
  return found;
}

std::string how_to_keep_blocks(ChurnEvidence evidence) {
  const auto [churn, process] = evidence;
  // Format 1 has no stack for a free, so it may be a cache's as well as the program's.
  if (!churn->origin.owner) return "";
  const Allocator* allocator = caching_allocator(churn->origin);
  const bool is_pytorch = allocator != nullptr && allocator->id == "pytorch";
  if (is_mostly_retries(*churn)) {
    // Expandable segments are made of pages, which cuMemRelease frees.
    return is_pytorch && churn->origin.call == "cuMemFree"
               ? "Its cached blocks are too small for the next request, or belong to another stream. If "
                 "sizes vary, set " +
                     expandable_setting(*process) +
                     ". Or leave more room with "
                     "a smaller batch."
               : "Leave more room on the GPU, for example with a smaller batch.";
  }
  if (is_pytorch)
    return "Take torch.cuda.empty_cache() out of the loop: the next step needs the same blocks.";
  if (allocator != nullptr) return "Do not empty the pool in the loop: the next step needs the same blocks.";
  const bool is_thrusts_scratch =
      std::ranges::any_of(churn->origin.stack.items(), [](const StackFrame& frame) {
        const std::string function = frame.function.value_or("");
        return function.starts_with("thrust::") &&
               has_any_part(function, {"::temporary_array<", "::temporary_allocator<"});
      });
  if (is_thrusts_scratch) {
    return "Thrust takes its scratch from the driver in each call. Pass it an allocator that keeps its "
           "blocks, "
           "as in thrust::cuda::par(allocator).";
  }
  return "Allocate once, before the loop, and use the buffers again.";
}

constexpr auto kChurnKinds = std::to_array<FindingKind>({
    {"allocation-churn", 80, advised<find_allocation_churn, how_to_keep_blocks>},
    {"pool-churn", 80, advised<find_pool_churn, how_to_keep_pool>},
});

}  // namespace

std::span<const FindingKind> churn_findings() { return kChurnKinds; }

}  // namespace gmt::reports
