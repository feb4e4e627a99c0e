#pragma once

#include <chrono>
#include <cstdint>

namespace gmt::recording {

// Nanoseconds since the recording began. All threads share it, so it also orders their events.
class Clock {
 public:
  [[nodiscard]] uint64_t now_ns() const { return ns_at(std::chrono::steady_clock::now()); }

  // Zero for a time before the recording began.
  [[nodiscard]] uint64_t ns_at(std::chrono::steady_clock::time_point time) const {
    return time < start_ ? 0 : static_cast<uint64_t>(std::chrono::nanoseconds{time - start_}.count());
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace gmt::recording
