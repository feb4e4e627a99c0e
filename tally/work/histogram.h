// Durations in bounded memory. Each doubling has 64 buckets, so a bucket's middle is within 0.8% of all in
// it.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "recording/codec.h"

namespace gmt::tally {

class Histogram {
 public:
  void add(uint64_t start_ns, uint64_t duration_ns);
  void merge(const Histogram& other);
  // For durations of which only the number and the sum are known. They have no part in the percentiles.
  void add_sum(uint64_t count, uint64_t total_ns);

  [[nodiscard]] uint64_t count() const { return count_ + summed_count_; }
  [[nodiscard]] uint64_t total_ns() const { return total_ns_; }

  [[nodiscard]] bool has_durations() const { return count_ > 0; }

  // These need a duration. A percentile is the nearest rank.
  [[nodiscard]] uint64_t first_ns() const { return first_ns_; }
  [[nodiscard]] uint64_t min_ns() const { return min_ns_; }
  [[nodiscard]] uint64_t max_ns() const { return max_ns_; }
  [[nodiscard]] uint64_t percentile(uint64_t percent) const;

  struct Bins {
    std::vector<uint64_t> edges_ns;  // One more than there are counts.
    std::vector<uint64_t> counts;
  };
  [[nodiscard]] Bins bins() const;

  GMT_FIELDS(buckets_, count_, summed_count_, first_start_ns_, first_ns_, min_ns_, max_ns_, total_ns_)
  void check() const;

 private:
  using Bucket = std::pair<uint32_t, uint64_t>;  // Its index and its count.

  void add_to_bucket(uint32_t index, uint64_t count);

  std::vector<Bucket> buckets_;  // Only those in use, in order.
  uint64_t count_ = 0;
  uint64_t summed_count_ = 0;
  uint64_t first_start_ns_ = UINT64_MAX;
  uint64_t first_ns_ = 0;
  uint64_t min_ns_ = UINT64_MAX;
  uint64_t max_ns_ = 0;
  uint64_t total_ns_ = 0;
};

}  // namespace gmt::tally
