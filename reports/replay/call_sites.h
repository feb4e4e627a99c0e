// Reads a recorded stack as a person would: who made the call, under what name, and on which line.
#pragma once

#include "reports/replay/catalog.h"
#include "reports/symbols/symbolizer.h"

namespace gmt::reports {

class CallSites {
 public:
  CallSites(const Catalog& catalog, Symbolizer& symbolizer) : catalog_{catalog}, symbolizer_{symbolizer} {}

  Origin origin(Id api, Id stack, Id range);
  Origin origin(const recording::Call& call) { return origin(call.api, call.stack, call.range); }

  // Needs no symbols, so stripping a binary does not change it.
  [[nodiscard]] Text owner(Id id) const;

 private:
  Origin read(Id stack);
  std::string key_of(const recording::Stack& stack);
  std::vector<StackFrame> frames(Id id);
  [[nodiscard]] Text python_owner(const recording::Stack& stack) const;

  const Catalog& catalog_;
  Symbolizer& symbolizer_;
  std::vector<size_t> module_hashes_{0};  // By id.
};

}  // namespace gmt::reports
