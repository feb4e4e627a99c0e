// Who holds a ledger's memory, as paths from the category through the callers to the call.
#pragma once

#include <string>
#include <vector>

#include "reports/model/report.h"

namespace gmt::reports {

// Every frame, outermost first.
std::vector<std::string> holder_path(const LedgerLine& line);

struct HolderNode {
  std::string name;
  Category category = Category::kOther;
  uint64_t bytes = 0;
  size_t depth = 0;
};

// The paths merged, parents before their children and the largest first. Runs of a library's frames that
// would say little stand as one. The smallest nodes are left out to keep within `max_nodes`.
std::vector<HolderNode> holder_tree(const std::vector<LedgerLine>& ledger, size_t max_nodes);

}  // namespace gmt::reports
