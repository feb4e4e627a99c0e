// Stack use along the calls that a cubin's .nv.callgraph section lists.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace gmt::scan {

struct StackUse {
  uint64_t bytes = 0;
  bool is_lower_bound = false;
};

// Takes each symbol's own use, and gives its use with its deepest chain of callees. Whatever can reach a
// cycle, an indirect call or a lower bound is a lower bound.
std::vector<StackUse> add_callees(std::vector<StackUse> own, std::string_view call_graph);

}  // namespace gmt::scan
