#pragma once

#include "reports/model/describe.h"

namespace gmt::reports {

struct RuleResult {
  static constexpr std::string_view kDefinition = "rule";
  std::string rule;
  bool broken = false;
  std::vector<std::string> breaches;
  Text doubt;

  static void describe(auto& self, auto&& field) {
    field("rule", self.rule, "As it was given.");
    field("broken", self.broken, "Whether it makes the exit status 1.");
    field("breaches", self.breaches, "What broke it.");
    field("doubt", self.doubt, "Why it could not be judged in full.");
  }
};

}  // namespace gmt::reports
