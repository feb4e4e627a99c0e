#pragma once

#include "reports/model/diff.h"

namespace gmt::reports {

struct ProcessReport;

// What differs between two runs in the driver, the GPU, the settings and the code, in that order.
std::vector<ChangedCause> changed_causes(const ProcessReport& before, const ProcessReport& after);

}  // namespace gmt::reports
