#pragma once

#include "reports/model/audit.h"
#include "reports/model/diff.h"
#include "reports/rules/rules.h"

namespace gmt::reports {

// Both sides are predicted anew for `gpu`, so that a difference is the code's and not the card's.
Diff compare_audits(Audit before, Audit after, const std::optional<TargetGpu>& gpu,
                    std::span<const Rule> rules);

}  // namespace gmt::reports
