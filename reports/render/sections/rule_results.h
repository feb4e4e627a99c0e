#pragma once

#include <span>

namespace gmt::reports {

struct Draft;
struct RuleResult;

void write_rule_results(std::span<const RuleResult> results, Draft& out);

}  // namespace gmt::reports
