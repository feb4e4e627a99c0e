#include "reports/replay/work/timing_gaps.h"

#include <fmt/format.h>

#include "reports/model/report.h"
#include "reports/text/quantities.h"

namespace gmt::reports {

using State = recording::TimingState::State;

void TimingGaps::add(const recording::TimingState& state) {
  if (state.state == State::kDropped) {
    dropped_ += state.count;
  } else if (state.state != State::kCountingManaged && state.state != State::kSummed) {
    last_ = state;
  }
}

TimingSummary TimingGaps::summary(const ProcessReport& process) const {
  TimingSummary summary{.launches_in_whole_graphs = in_whole_graphs_};
  for (const Kernel& kernel : process.kernels) {
    summary.launches += kernel.launches;
    summary.timed_launches += kernel.timed_launches;
  }
  if (!last_) {
    summary.gaps.emplace_back("timing never started, since the driver was not initialised");
  } else if (last_->state == State::kOff) {
    summary.state = TimingMode::kOff;
    summary.gaps.emplace_back("timing was switched off");
  } else if (last_->state == State::kTakenOver) {
    summary.state = TimingMode::kTakenOver;
    summary.gaps.push_back(fmt::format("{} took CUPTI over {} into the run, and it serves one client",
                                       last_->detail, time_text(last_->time_ns)));
  } else if (last_->state == State::kSampled) {
    summary.state = TimingMode::kSampled;
    summary.gaps.emplace_back("timing was sampled, so totals are estimates");
  } else if (last_->state == State::kUnavailable) {
    summary.gaps.push_back(last_->detail);
  } else {
    summary.state = TimingMode::kOn;
  }

  if (summary.state == TimingMode::kOn && summary.timed_launches + in_whole_graphs_ < summary.launches)
    explain_losses(process, summary.gaps);
  if (in_whole_graphs_ > 0) summary.gaps.emplace_back("graphs were timed whole");
  return summary;
}

void TimingGaps::explain_losses(const ProcessReport& process, std::vector<std::string>& gaps) const {
  if (dropped_ > 0) {
    gaps.push_back(
        fmt::format("CUPTI had no valid times for {}, as for work that faults or is unfinished at exit",
                    counted(dropped_, "record")));
  }
  if (!process.complete) gaps.emplace_back("the recording ends before CUPTI delivered the last times");
  if (gaps.empty()) {
    gaps.emplace_back(
        "CUPTI never delivered them: they were unfinished at exit, or a profiler with a CUPTI of its own "
        "took over");
  }
}

}  // namespace gmt::reports
