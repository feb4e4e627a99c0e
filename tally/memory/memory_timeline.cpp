#include "tally/memory/memory_timeline.h"

#include <algorithm>
#include <set>

namespace gmt::tally {
namespace {

constexpr size_t kMaxMoments = 1200;
constexpr uint64_t kStretches = 300;
constexpr size_t kMomentsOfStretch = 3;

}  // namespace

void MemoryTimeline::change(Category category, int64_t bytes, uint64_t time_ns) {
  // Threads read the clock before they take their turn to write.
  now_.time_ns = std::max(now_.time_ns, time_ns);
  now_.total_bytes += static_cast<uint64_t>(bytes);
  now_.bytes.at(static_cast<size_t>(category)) += static_cast<uint64_t>(bytes);
  if (moments_.size() == kMaxMoments) thin(kStretches);
  moments_.push_back(now_);
}

void MemoryTimeline::thin_to(size_t most) {
  if (moments_.size() > most) thin(std::max<size_t>(most / kMomentsOfStretch, 1));
}

// A mean would lose the peak, which is what the reader looks for.
void MemoryTimeline::thin(uint64_t stretches) {
  const uint64_t stretch_ns = now_.time_ns / stretches + 1;
  std::vector<Moment> kept;
  for (auto begin = moments_.begin(); begin != moments_.end();) {
    const auto end = std::find_if(begin, moments_.end(), [&](const Moment& moment) {
      return moment.time_ns / stretch_ns != begin->time_ns / stretch_ns;
    });
    for (const auto& moment :
         std::set{std::ranges::min_element(begin, end, {}, &Moment::total_bytes),
                  std::ranges::max_element(begin, end, {}, &Moment::total_bytes), end - 1})
      kept.push_back(*moment);
    begin = end;
  }
  moments_ = std::move(kept);
  thinned_ = true;
}

}  // namespace gmt::tally
