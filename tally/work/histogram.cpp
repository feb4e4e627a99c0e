#include "tally/work/histogram.h"

#include <algorithm>
#include <bit>

namespace gmt::tally {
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
    first_ns_ = duration_ns;
  }
  min_ns_ = std::min(min_ns_, duration_ns);
  max_ns_ = std::max(max_ns_, duration_ns);
  total_ns_ += duration_ns;
}

void Histogram::merge(const Histogram& other) {
  for (const Bucket& bucket : other.buckets_) add_to_bucket(bucket.first, bucket.second);
  if (other.first_start_ns_ < first_start_ns_) {
    first_start_ns_ = other.first_start_ns_;
    first_ns_ = other.first_ns_;
  }
  min_ns_ = std::min(min_ns_, other.min_ns_);
  max_ns_ = std::max(max_ns_, other.max_ns_);
  add_sum(other.summed_count_, other.total_ns_);
}

void Histogram::add_sum(uint64_t count, uint64_t total_ns) {
  summed_count_ += count;
  total_ns_ += total_ns;
}

void Histogram::add_to_bucket(uint32_t index, uint64_t count) {
  auto bucket = std::ranges::lower_bound(buckets_, index, {}, &Bucket::first);
  if (bucket == buckets_.end() || bucket->first != index) bucket = buckets_.insert(bucket, {index, 0});
  bucket->second += count;
  count_ += count;
}

uint64_t Histogram::percentile(uint64_t percent) const {
  const uint64_t rank = (count_ * percent + 99) / 100;
  if (rank <= 1) return min_ns_;
  uint64_t seen = 0;
  for (const Bucket& bucket : buckets_) {
    seen += bucket.second;
    if (seen >= rank && rank < count_) return std::clamp(middle_of(bucket.first), min_ns_, max_ns_);
  }
  return max_ns_;
}

Histogram::Bins Histogram::bins() const {
  constexpr uint32_t kMaxBins = 24;
  const uint32_t first = buckets_.front().first;
  const uint32_t buckets_per_bin = (buckets_.back().first - first) / kMaxBins + 1;
  Bins bins;
  bins.counts.resize((buckets_.back().first - first) / buckets_per_bin + 1);
  for (const Bucket& bucket : buckets_)
    bins.counts[(bucket.first - first) / buckets_per_bin] += bucket.second;
  for (uint32_t bin = 0; bin < bins.counts.size(); ++bin)
    bins.edges_ns.push_back(std::max(lowest_of(first + bin * buckets_per_bin), min_ns_));
  bins.edges_ns.push_back(std::max(max_ns_, max_ns_ + 1));  // A damaged time can wrap.
  return bins;
}

void Histogram::check() const {
  const bool is_ordered =
      std::ranges::adjacent_find(buckets_, std::greater_equal{}, &Bucket::first) == buckets_.end();
  if (buckets_.empty() ? count_ != 0
                       : !is_ordered || buckets_.back().first > bucket_of(UINT64_MAX) || min_ns_ > max_ns_)
    throw recording::DecodeError{"a histogram cannot be"};
}

}  // namespace gmt::tally
