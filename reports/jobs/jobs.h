#pragma once

#include <span>

#include "reports/model/report.h"

namespace gmt::reports {

// Nothing if no two ranks ran together.
std::optional<std::vector<Job>> find_jobs(std::span<const ProcessReport> processes);

// The processes that are in no job, less a launcher that made no context.
std::vector<const ProcessReport*> outside_jobs(const Report& report);

// Those that say most about a job: the one with the highest peak, the outliers, and one with the median peak.
std::vector<const ProcessReport*> telling_processes(const Job& job, const Report& report);

uint64_t highest_peak_bytes(const ProcessReport* process);

// It initialised CUDA, as launchers and data loaders do, and did nothing that is worth a word.
bool is_bystander(const ProcessReport& process);

}  // namespace gmt::reports
