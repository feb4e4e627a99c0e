#include "reports/summary/caches.h"

#include <algorithm>
#include <functional>
#include <iterator>

#include "reports/frameworks/frameworks.h"
#include "reports/model/tensor_groups.h"
#include "reports/text/names.h"

namespace gmt::reports {
namespace {

// Those of one label as one, largest first.
std::vector<Share> merged_shares(std::vector<Share> shares) {
  std::erase_if(shares, [](const Share& share) { return share.bytes == 0; });
  return summed_by(shares, &Share::label);
}

// Returns them as one.
std::optional<Share> take_shares_below(uint64_t bytes, std::vector<Share>& shares) {
  const auto first = std::ranges::find_if(shares, [&](const Share& share) { return share.bytes < bytes; });
  if (first == shares.end()) return std::nullopt;
  for (auto next = std::next(first); next != shares.end(); ++next) {
    first->label += ", " + next->label;
    first->bytes += next->bytes;
  }
  if (const auto joined = shares.end() - first; joined > 2)
    first->label = std::to_string(joined) + " more categories";
  Share rest = *first;
  shares.erase(first, shares.end());
  return rest;
}

}  // namespace

std::vector<std::reference_wrapper<const AllocatorReport>> caches_of(const DeviceReport& device) {
  std::vector<std::reference_wrapper<const AllocatorReport>> caches;
  for (const AllocatorReport& cache : device.all_allocators()) {
    if (cache.held_at_peak_bytes > 0 || live_bytes_of(cache) > 0) caches.emplace_back(cache);
  }
  std::ranges::stable_sort(caches, std::greater{}, &AllocatorReport::held_at_peak_bytes);
  return caches;
}

bool shows_tensors(const DeviceReport& device) {
  return std::ranges::any_of(caches_of(device), &AllocatorReport::seen_inside);
}

DeviceReport as_of_the_end(DeviceReport device) {
  device.peak_bytes = device.end_bytes;
  device.peak_ns = UINT64_MAX;
  device.ledger = device.end_ledger;
  if (!device.allocators) return device;
  for (AllocatorReport& cache : *device.allocators) {
    cache.ledger = cache.end_ledger;
    cache.peak_live_bytes = cache.end_live_bytes;
    cache.reserved_at_peak_bytes = cache.end_reserved_bytes;
    cache.held_at_peak_bytes = 0;
    for (const LedgerLine& line : device.ledger)
      cache.held_at_peak_bytes += line.allocator == cache.name ? line.bytes : 0;
  }
  return device;
}

uint64_t requested_outside_caches(const DeviceReport& device) {
  uint64_t bytes = device.requested_bytes;
  for (const LedgerLine& line : device.ledger) {
    if (line.allocator) bytes -= std::min(bytes, line.requested_bytes.value_or(0));
  }
  return bytes;
}

uint64_t requested_by_nvidias_libraries(const DeviceReport& device) {
  uint64_t bytes = 0;
  for (const LedgerLine& line : device.ledger) {
    if (!line.allocator && is_nvidias(line.origin.owner)) bytes += line.requested_bytes.value_or(0);
  }
  return bytes;
}

std::vector<Share> shares_of_peak(const DeviceReport& device, bool briefly) {
  std::vector<Share> shares;
  for (const LedgerLine& line : device.ledger) {
    if (!line.allocator) shares.push_back({label_of(line.category), line.bytes});
  }
  shares = merged_shares(std::move(shares));
  const std::optional<Share> rest =
      briefly ? take_shares_below(device.peak_bytes / 100, shares) : std::nullopt;
  for (const AllocatorReport& cache : caches_of(device)) {
    shares.push_back({cache_label(cache.name), cache.held_at_peak_bytes});
    if (holds_its_tensors(cache)) shares.back().parts = shares_of_cache(cache, cache.held_at_peak_bytes);
  }
  shares = merged_shares(std::move(shares));
  if (rest) shares.push_back(*rest);
  return shares;
}

std::string kind_of(const AllocatorReport& allocator, const TensorLine& line) {
  if (allocator.sub_allocation && line.role == TensorRole::kOther)
    return line.origin.label.value_or("in use");
  return std::string{name_of(line.role)};
}

std::vector<Share> shares_of_cache(const AllocatorReport& allocator, uint64_t reserved_bytes) {
  std::vector<Share> shares;
  uint64_t free_bytes = reserved_bytes;
  for (const TensorLine& line : merged_by_site(allocator.ledger)) {
    shares.push_back({kind_of(allocator, line), line.bytes});
    free_bytes -= std::min(free_bytes, line.bytes);
  }
  constexpr size_t kMostLabels = 7;
  shares = merged_shares(std::move(shares));
  if (allocator.sub_allocation && shares.size() > kMostLabels) {
    Share rest{std::to_string(shares.size() - kMostLabels + 1) + " more labels"};
    for (; shares.size() >= kMostLabels; shares.pop_back()) rest.bytes += shares.back().bytes;
    shares.push_back(std::move(rest));
  }
  const uint64_t pool_bytes = std::min(free_bytes, allocator.idle_pool_bytes());
  shares.push_back({std::string{kPrivatePools}, pool_bytes});
  free_bytes -= pool_bytes;
  shares.push_back(
      {allocator.sub_allocation && allocator.sub_allocation->shares_blocks ? "free or another's" : "free",
       free_bytes});
  return merged_shares(std::move(shares));
}

SegmentTotals totals_of(std::span<const Segment> segments) {
  SegmentTotals totals;
  for (const Segment& segment : segments) {
    totals.bytes += segment.bytes;
    totals.free_bytes += segment.bytes - std::min(segment.bytes, segment.live_bytes);
    totals.largest_free_bytes = std::max(totals.largest_free_bytes, segment.largest_free_bytes);
  }
  return totals;
}

}  // namespace gmt::reports
