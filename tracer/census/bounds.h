// How much one census may do before it gives up.
#pragma once

#include <chrono>
#include <cstdint>
#include <ctime>
#include <stdexcept>
#include <string>

namespace gmt::tracer {

// Its text is the census's problem.
struct GaveUp : std::runtime_error {
  using std::runtime_error::runtime_error;
};

class CensusBounds {
 public:
  static constexpr uint64_t kMaxMillionObjects = 10;
  // Of the processor's time, so that a busy machine gives the same answer as an idle one.
  static constexpr int kMaxSeconds = 2;

  // Both throw GaveUp.
  void count_object() {
    if (++objects_ > kMaxMillionObjects * 1'000'000)
      throw GaveUp{"the program has more than " + std::to_string(kMaxMillionObjects) + " million objects"};
    count_step();
  }
  void count_step() {
    constexpr uint64_t kStepsBetweenLooks = 4096;
    if (++steps_ % kStepsBetweenLooks == 0 && spent() > std::chrono::seconds{kMaxSeconds})
      throw GaveUp{"it would have paused the program for more than " + std::to_string(kMaxSeconds) + " s"};
  }

  [[nodiscard]] uint64_t objects() const { return objects_; }
  // For the thread that made this.
  [[nodiscard]] std::chrono::nanoseconds spent() const { return thread_time() - start_; }

 private:
  static std::chrono::nanoseconds thread_time() {
    timespec now{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return std::chrono::seconds{now.tv_sec} + std::chrono::nanoseconds{now.tv_nsec};
  }

  std::chrono::nanoseconds start_ = thread_time();
  uint64_t objects_ = 0;
  uint64_t steps_ = 0;
};

}  // namespace gmt::tracer
