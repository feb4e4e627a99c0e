#include "tally/work/range_spans.h"

#include <algorithm>

namespace gmt::tally {
namespace {

constexpr size_t kMaxRanges = 400;

}  // namespace

void RangeSpans::add(const recording::RangeEdge& edge, Observer* observer) {
  end_from(edge.thread, edge.depth, edge.time_ns, observer);
  if (edge.range != 0) open[edge.thread].push_back(edge);
}

void RangeSpans::end_from(uint32_t thread, uint32_t depth, uint64_t time_ns, Observer* observer) {
  const auto entry = open.find(thread);
  if (entry == open.end()) return;
  std::vector<recording::RangeEdge>& begun = entry->second;
  for (; !begun.empty() && begun.back().depth >= depth; begun.pop_back()) {
    const recording::RangeEdge& begin = begun.back();
    kept.push_back({begin.range, thread, static_cast<uint32_t>(begun.size() - 1), begin.time_ns,
                    time_ns - std::min(time_ns, begin.time_ns)});
    if (observer != nullptr) observer->on_range(kept.back());
    if (kept.size() >= 2 * kMaxRanges) keep_longest();
  }
  if (begun.empty()) open.erase(entry);
}

void RangeSpans::keep_longest() {
  if (kept.size() <= kMaxRanges) return;
  std::ranges::stable_sort(kept, std::greater{}, &RangeSpan::duration_ns);
  omitted += kept.size() - kMaxRanges;
  kept.resize(kMaxRanges);
}

void RangeSpans::end_all(uint64_t time_ns, Observer* observer) {
  while (!open.empty()) end_from(open.begin()->first, 0, time_ns, observer);
  keep_longest();
}

}  // namespace gmt::tally
