// A lack of memory, whether the driver or a framework's allocator refused, and its cause.
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "reports/findings/growth_findings.h"
#include "reports/model/report.h"

namespace gmt::reports {

enum class ShortageCause : uint8_t {
  kTooLarge,
  kFragmentation,
  kCapped,
  kHeldOutside,
  kOtherProcess,
  kGrowth
};

constexpr auto names_of(ShortageCause /*tag*/) {
  return std::to_array<std::string_view>(
      {"too-large", "fragmentation", "capped", "held-outside", "other-process", "growth"});
}

struct Shortage {
  // One of these two is set.
  const FailedCall* failure = nullptr;
  const RefusalReport* refusal = nullptr;

  const ProcessReport* process = nullptr;
  const DeviceReport* device = nullptr;
  const Resize* resize = nullptr;              // If it was the local-memory pool that did not fit.
  const AllocatorReport* allocator = nullptr;  // One that was seen into, with its state at that moment.
  const CacheState* cache = nullptr;
  std::span<const Holder> holders;
  Count needed_bytes;
  Count free_bytes;
  Count lacking_bytes;
  uint64_t own_bytes = 0;
  uint64_t others_bytes = 0;  // Zero unless it is more than the driver's own reserve could be.
  std::optional<ShortageCause> cause;
  std::optional<ShortageCause> cause_but_for_growth;
  const Holder* outsider = nullptr;    // With kHeldOutside, the largest that is.
  std::optional<GrowthAccount> grown;  // Of the driver's blocks, if one led up to it.

  [[nodiscard]] const Origin& origin() const {
    return refusal != nullptr ? refusal->origin : failure->origin;
  }
  [[nodiscard]] uint64_t time_ns() const {
    return refusal != nullptr ? refusal->cache.time_ns : failure->first_ns;
  }
  [[nodiscard]] uint64_t idle_bytes() const {
    return cache != nullptr && cache->reserved_bytes > cache->live_bytes
               ? cache->reserved_bytes - cache->live_bytes
               : 0;
  }
  // With a refusal: how much larger a sub-allocator's pool would have to be. It would have the same holes,
  // and only the last of them would grow with it.
  [[nodiscard]] uint64_t pool_growth_bytes() const {
    return refusal->bytes - std::min(refusal->bytes, cache->last_free_bytes.value_or(0));
  }
  // With a refusal: what was free on the GPU, or at most could have been.
  [[nodiscard]] uint64_t room_bytes() const {
    const uint64_t total_bytes = device->total_bytes.value_or(0);
    return free_bytes.value_or(total_bytes - std::min(total_bytes, own_bytes));
  }
  [[nodiscard]] bool could_pool_grow() const { return pool_growth_bytes() <= room_bytes(); }
  // Null unless the refused request was replayed.
  [[nodiscard]] const ReplayReport* replay() const {
    return refusal != nullptr && allocator->replay && !allocator->replay->problem ? &*allocator->replay
                                                                                  : nullptr;
  }
  [[nodiscard]] bool has_growing_kv_cache() const {
    return replay() != nullptr && replay()->kv_cache_step_bytes;
  }
  [[nodiscard]] bool is_of_cache(const Holder& holder) const;
};

// For each GPU, the first that the program did not recover from. What fails after it only follows from it.
std::vector<Shortage> shortages_in(const ProcessReport& process);

struct Advice {
  std::string text;
  Count saving_bytes;
};

Advice advice_for(const Shortage& shortage);

}  // namespace gmt::reports
