#include "tracer/cuda/failures.h"

namespace gmt::tracer {

bool Failures::count(const recording::Call& call) {
  constexpr uint64_t kRecordedInFull = 16;
  const std::lock_guard lock{mutex_};
  recording::LiveCounter& counter = counters_[{call.api, call.result, call.shape}];
  if (!counter) {
    const auto id = static_cast<Id>(counters_.size());
    recorder_.append(recording::Failure{id, call.api, call.result, call.shape});
    counter = recorder_.writer().append_counter(recording::Counter::Of::kFailure, id);
  }
  return counter.add(1) < kRecordedInFull;
}

}  // namespace gmt::tracer
