#include "reports/audit/scan/call_graph.h"

#include <algorithm>

#include "reports/audit/scan/budget.h"
#include "reports/audit/scan/extent.h"

namespace gmt::scan {
namespace {

// The section is lists of pairs, each opened by a pair of 0 and the list's number.
struct Pair {
  uint32_t function;
  int32_t other;
};
constexpr int32_t kDirectCalls = -1;
constexpr int32_t kIndirectCallers = -3;

// Also marks the functions that call through a pointer.
std::vector<std::vector<uint32_t>> read_callees(std::string_view call_graph, std::vector<StackUse>& uses) {
  if (call_graph.size() / sizeof(Pair) > kMaxTableRows)
    throw over_limit("a cubin lists more than 1000000 calls");
  std::vector<std::vector<uint32_t>> callees(uses.size());
  int32_t list = 0;
  for (uint64_t at = 0; at < call_graph.size(); at += sizeof(Pair)) {
    const auto [function, other] = load<Pair>(call_graph, at);
    const auto callee = static_cast<uint32_t>(other);
    if (other < 0) {
      list = other;
    } else if (function >= uses.size() || (list == kDirectCalls && callee >= uses.size())) {
      throw damaged("a cubin's call graph names a symbol that it does not have");
    } else if (list == kDirectCalls) {
      callees[function].push_back(callee);
    } else if (list == kIndirectCallers) {
      uses[function].is_lower_bound = true;
    }
  }
  return callees;
}

}  // namespace

std::vector<StackUse> add_callees(std::vector<StackUse> own, std::string_view call_graph) {
  std::vector<std::vector<uint32_t>> pending = read_callees(call_graph, own);
  enum class State : uint8_t { kNew, kOnPath, kDone };
  std::vector<State> states(own.size(), State::kNew);
  std::vector<StackUse> total = own;
  std::vector<uint32_t> path;  // Not recursion: the input chooses the depth.
  for (uint32_t root = 0; root < own.size(); ++root) {
    path.push_back(root);
    while (!path.empty()) {
      const uint32_t caller = path.back();
      if (pending[caller].empty()) {
        states[caller] = State::kDone;
        path.pop_back();
        continue;
      }
      states[caller] = State::kOnPath;
      const uint32_t callee = pending[caller].back();
      if (states[callee] == State::kNew) {
        path.push_back(callee);
        continue;
      }
      pending[caller].pop_back();
      if (states[callee] == State::kOnPath) {
        total[caller].is_lower_bound = true;
      } else {
        total[caller].bytes = std::max(total[caller].bytes, own[caller].bytes + total[callee].bytes);
        total[caller].is_lower_bound |= total[callee].is_lower_bound;
      }
    }
  }
  return total;
}

}  // namespace gmt::scan
