#pragma once

#include "reports/render/printable.h"

namespace gmt::reports {

struct Diff;

// For a diff of two audits.
Printable printable_audit_diff(const Diff& diff);

}  // namespace gmt::reports
