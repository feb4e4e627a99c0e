#include "reports/replay/work/histogram.h"

#include <algorithm>
#include <bit>

namespace gmt::reports {
namespace {

constexpr uint32_t kStepBits = 6;
constexpr uint32_t kSteps = 1U << kStepBits;

uint32_t bucket_of(uint64_t ns) {
  const uint32_t shift = std::max(static_cast<uint32_t>(std::bit_width(ns)), kStepBits + 1) - kStepBits - 1;
  return shift * kSteps + static_cast<uint32_t>(ns >> shift);
}

uint32_t shift_of(uint32_t bucket) { return std::max(bucket / kSteps, 1U) - 1; }

uint64_t lowest_of(uint32_t bucket) {
  return uint64_t{bucket - shift_of(bucket) * kSteps} << shift_of(bucket);
}

uint64_t middle_of(uint32_t bucket) { return lowest_of(bucket) + (uint64_t{1} << shift_of(bucket)) / 2; }

}  // namespace

void Histogram::add(uint64_t start_ns, uint64_t duration_ns) {
  add_to_bucket(bucket_of(duration_ns), 1);
  if (start_ns < first_start_ns_) {
    first_start_ns_ = start_ns;
    times_.first = duration_ns;
  }
  times_.min = std::min(times_.min, duration_ns);
  times_.max = std::max(times_.max, duration_ns);
  times_.total += duration_ns;
}

void Histogram::merge(const Histogram& other) {
  for (const Bucket& bucket : other.buckets_) add_to_bucket(bucket.index, bucket.count);
  if (other.first_start_ns_ < first_start_ns_) {
    first_start_ns_ = other.first_start_ns_;
    times_.first = other.times_.first;
  }
  times_.min = std::min(times_.min, other.times_.min);
  times_.max = std::max(times_.max, other.times_.max);
  add_sum(other.summed_count_, other.times_.total);
}

void Histogram::add_sum(uint64_t count, uint64_t total_ns) {
  summed_count_ += count;
  times_.total += total_ns;
}

void Histogram::add_to_bucket(uint32_t index, uint64_t count) {
  auto bucket = std::ranges::lower_bound(buckets_, index, {}, &Bucket::index);
  if (bucket == buckets_.end() || bucket->index != index) bucket = buckets_.insert(bucket, {index, 0});
  bucket->count += count;
  count_ += count;
}

uint64_t Histogram::percentile(uint64_t percent) const {
  const uint64_t rank = (count_ * percent + 99) / 100;
  if (rank <= 1) return times_.min;
  uint64_t seen = 0;
  for (const Bucket& bucket : buckets_) {
    seen += bucket.count;
    if (seen >= rank && rank < count_) return std::clamp(middle_of(bucket.index), times_.min, times_.max);
  }
  return times_.max;
}

std::optional<Distribution> Histogram::distribution() const {
  constexpr uint32_t kMaxBins = 24;
  if (buckets_.empty()) return std::nullopt;
  const uint32_t first = buckets_.front().index;
  const uint32_t buckets_per_bin = (buckets_.back().index - first) / kMaxBins + 1;
  Distribution distribution;
  distribution.counts.resize((buckets_.back().index - first) / buckets_per_bin + 1);
  for (const Bucket& bucket : buckets_)
    distribution.counts[(bucket.index - first) / buckets_per_bin] += bucket.count;
  for (uint32_t bin = 0; bin < distribution.counts.size(); ++bin)
    distribution.edges_ns.push_back(std::max(lowest_of(first + bin * buckets_per_bin), times_.min));
  distribution.edges_ns.push_back(std::max(times_.max, times_.max + 1));  // A damaged time can wrap.
  return distribution;
}

std::optional<Times> Histogram::times() const {
  if (count_ == 0) return std::nullopt;
  Times times = times_;
  times.p50 = percentile(50);
  times.p99 = percentile(99);
  return times;
}

}  // namespace gmt::reports
