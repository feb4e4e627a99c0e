#pragma once

#include <optional>

#include "recording/records.h"
#include "reports/model/work.h"

namespace gmt::reports {

struct ProcessReport;

// Says why launches have no time.
class TimingGaps {
 public:
  void add(const recording::TimingState& state);
  void set_launches_in_whole_graphs(uint64_t launches) { in_whole_graphs_ = launches; }

  [[nodiscard]] TimingSummary summary(const ProcessReport& process) const;

 private:
  void explain_losses(const ProcessReport& process, std::vector<std::string>& gaps) const;

  std::optional<recording::TimingState> last_;
  uint64_t dropped_ = 0;
  uint64_t in_whole_graphs_ = 0;
};

}  // namespace gmt::reports
