// Durations in bounded memory. Each doubling has 64 buckets, so a bucket's middle is within 0.8% of all in
// it.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "reports/model/work.h"

namespace gmt::reports {

class Histogram {
 public:
  void add(uint64_t start_ns, uint64_t duration_ns);
  void merge(const Histogram& other);
  // For durations of which only the number and the sum are known. They have no part in the percentiles.
  void add_sum(uint64_t count, uint64_t total_ns);

  [[nodiscard]] uint64_t count() const { return count_ + summed_count_; }
  [[nodiscard]] uint64_t total_ns() const { return times_.total; }

  // Nothing if it is empty. A percentile is the nearest rank.
  [[nodiscard]] std::optional<Times> times() const;
  [[nodiscard]] std::optional<Distribution> distribution() const;

 private:
  struct Bucket {
    uint32_t index;
    uint64_t count;
  };

  void add_to_bucket(uint32_t index, uint64_t count);
  [[nodiscard]] uint64_t percentile(uint64_t percent) const;

  std::vector<Bucket> buckets_;  // Only those in use, in order.
  uint64_t count_ = 0;
  uint64_t summed_count_ = 0;
  uint64_t first_start_ns_ = UINT64_MAX;
  Times times_{.min = UINT64_MAX};
};

}  // namespace gmt::reports
