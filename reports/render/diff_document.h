#pragma once

#include <span>

#include "reports/model/diff.h"
#include "reports/render/document.h"

namespace gmt::reports {

Document diff_document(const Diff& diff, Detail detail);

// Two of its parts, for a page to put between its figures.
Document causes_document(const Diff& diff, Detail detail);
Document comparison_document(const Comparison& comparison, Detail detail);

void add_rule_results(std::span<const RuleResult> results, Document& document);

}  // namespace gmt::reports
