#pragma once

#include "reports/render/printable.h"

namespace gmt::reports {

struct Diff;
struct Report;

// For a diff of two sets of runs.
Printable printable_diff(const Diff& diff, const Report& before, const Report& after);

}  // namespace gmt::reports
