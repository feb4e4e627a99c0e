#include "reports/replay/work/range_runs.h"

#include <algorithm>

namespace gmt::reports {

void RangeRuns::add(const recording::RangeRun& run) {
  // Times follow their launches within seconds. Without timing, runs would pile up for ever.
  constexpr size_t kMaxRunsAhead = 2'000'000;
  Timed& timed = timed_for(catalog_.shapes.at(run.shape));
  catalog_.texts.check(run.range);
  Counted& counted = counted_[run.shape];
  counted.before_last[counted.last.range] +=
      run.first_launch - std::min(run.first_launch, counted.last.first_launch);
  counted.last = run;
  if (sampled_) {
    timed.is_mixed |= run.first_launch > 0;
    timed.range = run.range;
  }
  if (sampled_ || runs_ahead_ == kMaxRunsAhead) return;
  timed.ahead.push_back(run);
  ++runs_ahead_;
}

Id RangeRuns::range_of_next_timing(Id activity) {
  while (by_activity_.size() < activity)
    by_activity_.push_back(&timed_for(catalog_.activities.all()[by_activity_.size()]));
  Timed& timed = *by_activity_[activity - 1];
  for (; !timed.ahead.empty() && timed.ahead.front().first_launch <= timed.timings; --runs_ahead_) {
    timed.range = timed.ahead.front().range;
    timed.ahead.pop_front();
  }
  ++timed.timings;
  return timed.is_mixed ? kMixed : timed.range;
}

std::map<Id, uint64_t> RangeRuns::launches_by_range(Id shape, uint64_t launches) const {
  const auto counted = counted_.find(shape);
  if (counted == counted_.end()) return {{0, launches}};
  std::map<Id, uint64_t> counts = counted->second.before_last;
  const recording::RangeRun& last = counted->second.last;
  counts[last.range] += launches - std::min(launches, last.first_launch);
  return counts;
}

}  // namespace gmt::reports
