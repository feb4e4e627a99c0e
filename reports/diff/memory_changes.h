#pragma once

#include <span>

#include "reports/model/diff.h"

namespace gmt::reports {

struct ProcessReport;

// The two ledgers at their peaks, line by line. `causes` lend their reasons.
std::vector<DeviceChange> memory_changes(const ProcessReport& before, const ProcessReport& after,
                                         std::span<const ChangedCause> causes);

}  // namespace gmt::reports
