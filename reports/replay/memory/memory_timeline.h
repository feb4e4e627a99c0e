// What a device held over time, by category, in bounded memory.
#pragma once

#include <array>
#include <vector>

#include "reports/model/memory.h"

namespace gmt::reports {

class MemoryTimeline {
 public:
  void change(Category category, int64_t bytes, uint64_t time_ns);

  [[nodiscard]] uint64_t held_bytes(Category category) const {
    return now_.bytes.at(static_cast<size_t>(category));
  }

  [[nodiscard]] Timeline timeline() const;

 private:
  struct Moment {
    uint64_t time_ns = 0;
    uint64_t total_bytes = 0;
    std::array<uint64_t, kCategories> bytes{};
  };

  void thin();

  Moment now_;
  std::vector<Moment> moments_;
  bool thinned_ = false;
};

}  // namespace gmt::reports
