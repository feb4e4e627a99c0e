#pragma once

#include <map>
#include <tuple>

#include "tally/memory/call_order.h"
#include "tally/memory/memory_replay.h"

namespace gmt::tally {

// Each way in which calls failed, with its count and one case of it.
struct FailedCalls {
  using Kind = std::tuple<Id, uint32_t, Id>;  // The function, the result and the shape.

  struct Case {
    WholeCall whole;
    Balance held;
    bool recovered = false;
    bool awaits_retry = false;
    // Of the last failure: an allocator that backs off fails several times in a row.
    uint64_t bytes = 0;
    Id stack = 0;
    GMT_FIELDS(whole, held, recovered, awaits_retry, bytes, stack)
  };

  std::map<Kind, Case> cases;
  std::map<Kind, uint64_t> counts;
  bool has_more_kinds = false;

  // Takes every call, since a success can show that a failure was planned for.
  void add(const WholeCall& whole, const Memory& memory);

  GMT_FIELDS(cases, counts, has_more_kinds)

 private:
  void note_failure(const WholeCall& whole, const Memory& memory);
  void note_allocation(const recording::Call& call);
};

bool lacked_device_memory(const recording::Call& call);

}  // namespace gmt::tally
