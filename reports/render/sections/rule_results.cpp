#include "reports/render/sections/rule_results.h"

#include <fmt/format.h>

#include <algorithm>

#include "reports/model/rule_result.h"
#include "reports/render/sections/section.h"
#include "reports/text/quantities.h"

namespace gmt::reports {

void write_rule_results(std::span<const RuleResult> results, Draft& out) {
  constexpr size_t kShownBreaches = 3;
  for (const RuleResult& result : results) {
    if (!result.broken) {
      out.add(Paragraph{
          fmt::format("Rule {} holds{}.", result.rule, result.doubt ? ", but " + *result.doubt : "")});
      continue;
    }
    std::string text = fmt::format("Rule {} is broken", result.rule);
    for (size_t i = 0; i < std::min(result.breaches.size(), kShownBreaches); ++i)
      text += (i == 0 ? ": " : "; ") + result.breaches[i];
    if (result.breaches.size() > kShownBreaches)
      text += fmt::format("; and {} more", grouped(result.breaches.size() - kShownBreaches));
    out.add(Alert{text + "."});
  }
}

}  // namespace gmt::reports
