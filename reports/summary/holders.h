// Who holds a ledger's memory, as paths from the category through the callers to the call.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "reports/model/memory.h"

namespace gmt::reports {

// What each path holds, if anything. A path has every frame, outermost first, and those that `name_path`
// gives one name are summed.
std::map<std::string, uint64_t> bytes_by_holder(const std::vector<LedgerLine>& ledger,
                                                std::string (*name_path)(const std::vector<std::string>&));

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
