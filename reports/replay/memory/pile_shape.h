// Tells a loop that loses something in each round from a program that sets up, warms up, fills a cache or
// runs one benchmark after another. All of them make more than they destroy, but only the loop does so in
// like rounds and until the work ends.
#pragma once

#include <cstdint>
#include <vector>

#include "base/numbers.h"
#include "tally/memory/piles.h"

namespace gmt::reports {

struct WorkDone {
  uint64_t launches = 0;
  uint64_t transfers = 0;
  std::vector<uint64_t> first_launches_ns;  // Of each kernel, in order.
  uint64_t end_ns = 0;
  bool is_end_timed = false;  // If not, it is the exit or the last record.
  bool has_exited = false;
  Count shortage_ns;  // The first lack of memory that no retry mended.
};

class PileShape {
 public:
  PileShape(const tally::Piles& all, const tally::Piles::Maker& maker, const WorkDone& work)
      : all_{all}, place_{all.places.at(maker)}, work_{work}, resource_{maker.resource} {}

  // So many were made, and so steadily in time, that their size does not matter.
  [[nodiscard]] bool shows_by_count() const;
  // Enough like rounds to be a pile if they also weigh enough.
  [[nodiscard]] bool shows_by_rounds() const;

  // A round is a run of new highs with no launch in it.
  [[nodiscard]] uint64_t rounds() const;
  [[nodiscard]] bool is_lasting() const;
  [[nodiscard]] bool ends_in_shortage() const;
  [[nodiscard]] bool brings_new_kernels() const;
  [[nodiscard]] bool is_most_of_the_work() const;

 private:
  [[nodiscard]] bool is_ruled_out() const;
  [[nodiscard]] bool is_steady_in_time() const;
  [[nodiscard]] bool is_steady_in_launches() const;
  [[nodiscard]] bool has_a_long_round() const;
  [[nodiscard]] bool can_count_launches() const;
  [[nodiscard]] double launches_in_a_round() const;
  [[nodiscard]] bool is_followed_by_launches() const;
  [[nodiscard]] bool is_followed_by_new_kernel() const;
  [[nodiscard]] bool is_soon_after(uint64_t time_ns) const;

  const tally::Piles& all_;
  const tally::Piles::Place& place_;
  const WorkDone& work_;
  recording::Resource resource_;
};

}  // namespace gmt::reports
