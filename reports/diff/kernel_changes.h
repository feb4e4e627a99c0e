#pragma once

#include "reports/diff/pairing.h"
#include "reports/diff/time_changes.h"
#include "reports/model/diff.h"

namespace gmt::reports {

// Fills in the comparison's kernels and its total time. Their verdicts come when `tests` judges.
void compare_kernels(const Pair& pair, TimeTests& tests, Comparison& comparison);

}  // namespace gmt::reports
