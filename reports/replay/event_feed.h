// Puts names to a replay's events for a listener, looking each up only once.
#pragma once

#include <map>
#include <tuple>
#include <unordered_map>

#include "reports/replay/call_sites.h"
#include "reports/replay/listener.h"
#include "reports/replay/memory/ledger.h"

namespace gmt::reports {

class EventFeed {
 public:
  EventFeed(const Catalog& catalog, CallSites& sites, Listener& listener)
      : catalog_{catalog}, sites_{sites}, listener_{listener} {}

  void tell(const recording::Timing& timing, Id range);
  void tell(uint32_t device, const Ledger& ledger, const LedgerChange& change);
  void tell(const Range& range) { listener_.on_range(range); }

 private:
  std::string_view kernel_name(Id name);

  const Catalog& catalog_;
  CallSites& sites_;
  Listener& listener_;
  std::unordered_map<Id, std::string> kernel_names_;
  std::map<std::tuple<Id, Id, Id>, Origin> origins_;
};

}  // namespace gmt::reports
