#include "reports/findings/verdicts/refusals.h"

#include <algorithm>
#include <map>

#include "reports/analysis/memory/ledger_lines.h"
#include "reports/analysis/tensors/allocators.h"
#include "reports/analysis/tensors/segments.h"
#include "reports/analysis/tensors/sub_allocators.h"
#include "reports/analysis/tensors/tensor_holders.h"
#include "reports/analysis/tensors/tensor_lines.h"
#include "reports/analysis/tensors/tensors_at.h"
#include "reports/findings/verdicts/recovery.h"
#include "reports/frameworks/frameworks.h"
#include "reports/frameworks/settings.h"
#include "reports/model/report.h"

namespace gmt::reports {
namespace {

class RefusalsOfCache {
 public:
  RefusalsOfCache(const tally::Cache& cache, const tally::Tally& all, const ProcessReport& process,
                  CallSites& sites)
      : cache_{cache}, all_{all}, process_{process}, sites_{sites} {}

  [[nodiscard]] RefusalReport refusal(const tally::Refused& refused, bool recovered) const {
    std::vector<Holder> holders = holders_in(refused.held, sites_);
    mark_holders(refused.moment, holders);
    CacheState state = state_at(refused.moment);
    return {.count = cache_.refusals,
            .recovered = recovered,
            .bytes = refused.refusal.bytes,
            .phase = phase_at(cache_, refused.moment, sites_.roles),
            .steps = refused.moment.backward_passes,
            .earlier_peak_live_bytes = refused.earlier_peak_bytes,
            .free_bytes = refused.refusal.free_bytes,
            .cap_bytes = cap_bytes(refused, state),
            .cache = std::move(state),
            .holders = std::move(holders),
            .origin = sites_.origin(0, refused.refusal.stack, refused.refusal.range)};
  }

  [[nodiscard]] CacheState state_at(const tally::Snapshot& moment) const {
    const TensorsAt live{cache_, moment, sites_};
    const std::span<const tally::TensorRef> tensors = live.all();
    CacheState state{.time_ns = moment.level.time_ns,
                     .live_bytes = moment.level.live_bytes,
                     .reserved_bytes = moment.level.reserved_bytes,
                     .ledger = tensor_lines(tensors, sites_),
                     .holders = holders_of(tensors, sites_)};
    if (cache_.allocator.is_driver_pool) return state;
    const Holes holes = holes_in(cache_.segments_at(moment), tensors, sites_.roles);
    state.largest_free_bytes = holes.largest_bytes;
    if (preallocates(cache_.sub_allocation)) state.last_free_bytes = holes.last_bytes;
    state.releasable_bytes = holes.releasable_bytes;
    state.pinning = tensor_lines(holes.pinning, sites_);
    return state;
  }

  void mark_holders(const tally::Snapshot& moment, std::vector<Holder>& holders) const {
    if (!cache_.allocator.sub_allocates) return;
    mark_sub_allocated(cache_.sub_allocation, all_.catalog.texts.at(cache_.allocator.name).text,
                       moment.level.reserved_bytes, sites_, holders);
  }

  // Whether it was the allocator that asked the driver.
  [[nodiscard]] bool has_made(const FailedCall& failure) const {
    if (const Allocator* asker = caching_allocator(failure.origin))
      return asker->id == all_.catalog.text(cache_.allocator.name);
    // A program's own takes all its blocks on one line, and tells of a refusal or tries something else.
    return failure.origin.site && cache_.refusals > 0 &&
           std::ranges::any_of(cache_.sub_allocation.taken, [&](const auto& taken) {
             return sites_.site(taken.first.stack) == failure.origin.site;
           });
  }

 private:
  // Unless it is given a fraction, JAX's pool is fixed up to 0.11 and can grow from 0.12. It has shown a cap
  // only by refusing what it could have grown for.
  [[nodiscard]] bool may_be_uncapped(const tally::Refused& refused, const CacheState& state) const {
    const recording::Refusal& refusal = refused.refusal;
    return all_.catalog.text(cache_.allocator.name) == "xla" &&
           !jax_fraction_variable(process_.environment) &&
           refusal.free_bytes.value_or(0) + state.last_free_bytes.value_or(0) < refusal.bytes;
  }

  // An allocator that preallocates its pool cannot grow it later.
  [[nodiscard]] Count cap_bytes(const tally::Refused& refused, const CacheState& state) const {
    const tally::SubAllocation& sub_allocation = cache_.sub_allocation;
    if (!preallocates(sub_allocation) || sub_allocation.shares_blocks || may_be_uncapped(refused, state))
      return refused.cap_bytes;
    const std::vector<tally::LiveSegment> segments = cache_.segments_at(refused.moment);
    const uint64_t reserved_bytes = refused.moment.level.reserved_bytes;
    const bool is_one_block = std::ranges::any_of(segments, [&](const tally::LiveSegment& segment) {
      return segment.bytes >= reserved_bytes - reserved_bytes / 100;
    });
    return is_one_block ? known(reserved_bytes) : std::nullopt;
  }

  const tally::Cache& cache_;
  const tally::Tally& all_;
  const ProcessReport& process_;
  CallSites& sites_;
};

void report_refusals_of(const tally::Cache& cache, const RefusalsOfCache& refusals, AllocatorReport& report,
                        ProcessReport& process) {
  if (const auto [refused, recovered] = standing_refusal(cache, process.exit); refused != nullptr)
    report.refusal = refusals.refusal(*refused, recovered);
  for (FailedCall& failure : process.failed_calls) {
    if (!failure.lacked_memory() || failure.device != cache.allocator.device) continue;
    if (refusals.has_made(failure)) {
      // It empties its cache and tries again, and tells us if that does not help.
      if (!report.refusal && cache.allocator.is_driver_pool) continue;
      failure.recovered = report.unrecovered_refusal() == nullptr;
      failure.excuse = failure.recovered ? std::optional{Excuse::kRetried} : std::nullopt;
      failure.allocator = report.name;
    } else if (!failure.recovered && !report.at_failed_call) {
      report.at_failed_call = refusals.state_at(cache.at_failed_call);
      refusals.mark_holders(cache.at_failed_call, failure.holders);
    }
  }
}

}  // namespace

void report_refusals(const tally::Tally& all, CallSites& sites, ProcessReport& process) {
  for (const tally::Cache& cache : all.caches.all) {
    if (AllocatorReport* report = report_of(cache, all.catalog, process))
      report_refusals_of(cache, {cache, all, process, sites}, *report, process);
  }
}

}  // namespace gmt::reports
