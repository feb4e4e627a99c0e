// Decides which ranks ran together. Launchers agree on no id for a job, so this goes by ranks and times.
#pragma once

#include <span>
#include <vector>

#include "reports/model/report.h"

namespace gmt::reports {

// Each has a rank.
using JobProcesses = std::vector<const ProcessReport*>;

// In the order of their start, each by rank. A rank that comes again after it has ended, or on another host,
// begins a new job. Processes without a rank, and ranks that ran alone, are in none.
std::vector<JobProcesses> group_into_jobs(std::span<const ProcessReport> processes);

}  // namespace gmt::reports
