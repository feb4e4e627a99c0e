// --fail-on for a diff of runs. Only growth breaks a rule.
#pragma once

#include <span>

#include "reports/model/diff.h"
#include "reports/rules/rules.h"

namespace gmt::reports {

// Throws InputError.
std::vector<Rule> parse_diff_rules(std::span<const std::string> texts);

RuleResult judge(const Rule& rule, const Diff& diff);

}  // namespace gmt::reports
