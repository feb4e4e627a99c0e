// What a device held over time, by category, in bounded memory.
#pragma once

#include <array>
#include <vector>

#include "recording/category.h"
#include "recording/codec.h"

namespace gmt::tally {

class MemoryTimeline {
 public:
  struct Moment {
    uint64_t time_ns = 0;
    uint64_t total_bytes = 0;
    std::array<uint64_t, kCategories> bytes{};
    GMT_FIELDS(time_ns, total_bytes, bytes)
  };

  void change(Category category, int64_t bytes, uint64_t time_ns);
  // If it has more moments than that.
  void thin_to(size_t most);

  [[nodiscard]] uint64_t held_bytes(Category category) const {
    return now_.bytes.at(static_cast<size_t>(category));
  }
  [[nodiscard]] const std::vector<Moment>& moments() const { return moments_; }
  [[nodiscard]] bool is_thinned() const { return thinned_; }

  GMT_FIELDS(now_, moments_, thinned_)

 private:
  void thin(uint64_t stretches);

  Moment now_;
  std::vector<Moment> moments_;
  bool thinned_ = false;
};

}  // namespace gmt::tally
