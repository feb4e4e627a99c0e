#pragma once

#include "reports/audit/ranking.h"
#include "reports/model/diff.h"
#include "reports/render/document.h"

namespace gmt::reports {

Document audit_document(const Audit& audit, const Ranking& ranking, Detail detail);

Grid ranked_kernel_grid(const Audit& audit, const Ranking& ranking, Detail detail);
Grid file_grid(const Audit& audit);

// For a diff of two audits.
Document audit_diff_document(const Diff& diff, Detail detail);

}  // namespace gmt::reports
