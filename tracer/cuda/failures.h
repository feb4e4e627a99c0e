#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <tuple>

#include "tracer/process/recorder.h"

namespace gmt::tracer {

// Counts failed calls. Some programs fail by design millions of times, so only the first few of a kind are
// recorded in full. Thread-safe.
class Failures {
 public:
  explicit Failures(Recorder& recorder) : recorder_{recorder} {}

  // True if this one deserves a record of its own.
  bool count(const recording::Call& call);

 private:
  Recorder& recorder_;
  std::mutex mutex_;
  std::map<std::tuple<Id, uint32_t, Id>, recording::LiveCounter> counters_;
};

}  // namespace gmt::tracer
