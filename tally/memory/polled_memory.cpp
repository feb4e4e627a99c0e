#include "tally/memory/polled_memory.h"

#include <algorithm>
#include <utility>

#include "tally/memory/categories.h"

namespace gmt::tally {

using recording::Action;

int64_t PolledMemory::change_in(const recording::Call& call, uint64_t held_bytes, uint64_t total_bytes) {
  const uint64_t free_bytes = call.free_after_bytes.value_or(0);
  int64_t change = 0;
  if (call.free_before_bytes) {
    // Where calls overlap, the earlier one has already been charged for the time that they share.
    change =
        difference(call.start_ns < last_poll_ns_ ? last_free_bytes_ : *call.free_before_bytes, free_bytes);
  } else if (const Count witness_bytes = std::exchange(witness_bytes_, std::nullopt)) {
    change = difference(*witness_bytes, held_bytes);
  } else if (!makes_context(call)) {
    change = call.result == 0 ? static_cast<int64_t>(call.bytes) : 0;
  } else if (total_bytes > free_bytes) {
    change = std::max<int64_t>(difference(total_bytes - free_bytes, held_bytes), 0);
  }
  last_poll_ns_ = call.start_ns + call.duration_ns;
  last_free_bytes_ = free_bytes;
  return change;
}

void PolledMemory::release(const recording::Call& call, const Cause& cause, uint64_t bytes,
                           Ledger& ledger) const {
  const auto take = [&](auto matches) { bytes = ledger.release_from(matches, bytes, call.start_ns); };
  if (call.action == Action::kRelease || call.action == Action::kUnmap)
    take([&](const Cause& line) { return line == last_released_; });
  take([&](const Cause& line) { return line.category == cause.category; });
  // The first pool cannot be told from its context. Any other rest was another process's.
  if (cause.category == Category::kLocalMemory)
    take([](const Cause& line) { return line.category == Category::kContext; });
}

std::optional<PoolResize> PolledMemory::apply(const recording::Call& call, Cause cause,
                                              const Catalog& catalog, LocalPools& pools, Ledger& ledger) {
  if (call.action == Action::kReset && call.result == 0 &&
      !(call.free_before_bytes && call.free_after_bytes)) {
    ledger.release_from([](const Cause&) { return true; }, UINT64_MAX, call.start_ns);
  }
  if (!call.free_after_bytes) return std::nullopt;
  const auto facts = catalog.devices.find(call.device.value_or(0));
  int64_t change = change_in(call, ledger.total().held_bytes,
                             facts == catalog.devices.end() ? 0 : facts->second.total_bytes);

  std::optional<PoolResize> resize = pools.follow_polled(call, change);
  if (resize) {
    cause.category = Category::kLocalMemory;
  } else if (catalog.api_of(call).ends_with("Synchronize")) {
    // Waiting takes no memory, but lets pools give some back.
    cause.category = Category::kAsyncPools;
    change = std::min<int64_t>(change, 0);
  } else if (change > 0 && call.bytes == 0 && call.heap_limit_bytes != kDefaultHeapLimitBytes &&
             fits_device_heap(call, cause.category, magnitude(change))) {
    cause.category = Category::kDeviceHeap;
  }
  if (change > 0) ledger.hold(cause, change, call.start_ns);
  if (change < 0) release(call, cause, magnitude(change), ledger);
  return resize;
}

}  // namespace gmt::tally
