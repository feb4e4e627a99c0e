#include "reports/replay/work/range_spans.h"

#include <algorithm>

#include "reports/model/report.h"

namespace gmt::reports {
namespace {

constexpr size_t kMaxRanges = 400;

}  // namespace

void RangeSpans::add(const recording::RangeEdge& edge) {
  catalog_.texts.check(edge.range);
  end_from(edge.thread, edge.depth, edge.time_ns);
  if (edge.range != 0) open_[edge.thread].push_back(edge);
}

void RangeSpans::end_from(uint32_t thread, uint32_t depth, uint64_t time_ns) {
  std::vector<recording::RangeEdge>& open = open_[thread];
  for (; !open.empty() && open.back().depth >= depth; open.pop_back()) {
    const recording::RangeEdge& begin = open.back();
    kept_.push_back({catalog_.texts.at(begin.range).text, thread, static_cast<uint32_t>(open.size() - 1),
                     begin.time_ns, time_ns - std::min(time_ns, begin.time_ns)});
    on_range_(kept_.back());
    if (kept_.size() == 2 * kMaxRanges) keep_longest();
  }
  if (open.empty()) open_.erase(thread);
}

void RangeSpans::keep_longest() {
  if (kept_.size() <= kMaxRanges) return;
  std::ranges::stable_sort(kept_, std::greater{}, &Range::duration_ns);
  omitted_ += kept_.size() - kMaxRanges;
  kept_.resize(kMaxRanges);
}

void RangeSpans::report(ProcessReport& process) {
  while (!open_.empty()) end_from(open_.begin()->first, 0, process.duration_ns);
  keep_longest();
  std::ranges::stable_sort(kept_, {},
                           [](const Range& range) { return std::pair{range.start_ns, range.depth}; });
  process.ranges = std::move(kept_);
  process.omitted_ranges = omitted_;
}

}  // namespace gmt::reports
