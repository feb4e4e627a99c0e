#pragma once

#include <map>
#include <tuple>

#include "reports/replay/call_sites.h"
#include "reports/replay/memory/call_order.h"
#include "reports/replay/memory/memory_replay.h"

namespace gmt::reports {

// Each way in which calls failed, with its count and one case of it.
class FailedCalls {
 public:
  FailedCalls(const Catalog& catalog, const MemoryReplay& memory) : catalog_{catalog}, memory_{memory} {}

  // Takes every call, since a success can show that a failure was planned for.
  void add(const WholeCall& whole);
  void set_count(Id failure, uint64_t count);

  [[nodiscard]] std::vector<FailedCall> report(CallSites& sites) const;

 private:
  using Kind = std::tuple<Id, uint32_t, Id>;  // The function, the result and the shape.

  struct Case {
    WholeCall whole;
    Balance held;
    bool recovered = false;
    bool awaits_retry = false;
    uint64_t last_bytes = 0;  // An allocator that backs off fails several times in a row.
    Id last_stack = 0;
  };

  void note_failure(const WholeCall& whole);
  void note_allocation(const recording::Call& call);

  const Catalog& catalog_;
  const MemoryReplay& memory_;
  std::map<Kind, Case> cases_;
  std::map<Kind, uint64_t> counts_;
};

}  // namespace gmt::reports
