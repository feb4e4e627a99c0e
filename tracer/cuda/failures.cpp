#include "tracer/cuda/failures.h"

namespace gmt::tracer {

bool Failures::count(const recording::Call& call) {
  constexpr uint64_t kRecordedInFull = 16;
  const std::lock_guard lock{mutex_};
  std::atomic<uint64_t>*& counter = counters_[{call.api, call.result, call.shape}];
  if (counter == nullptr) {
    const auto id = static_cast<Id>(counters_.size());
    recorder_.append(recording::Failure{id, call.api, call.result, call.shape});
    counter = &recorder_.writer().append_counter(recording::Counter::Of::kFailure, id);
  }
  return counter->fetch_add(1, std::memory_order_relaxed) < kRecordedInFull;
}

}  // namespace gmt::tracer
