#pragma once

#include <map>
#include <set>

#include "reports/replay/call_sites.h"
#include "reports/replay/memory/call_order.h"

namespace gmt::reports {

struct ProcessReport;

// The contexts that live to the end, and whether anything was done in them.
class Contexts {
 public:
  void add(const WholeCall& whole);
  void stop() { stopped_ = true; }

  // Needs the devices and the kernels.
  void report(CallSites& sites, ProcessReport& process) const;

 private:
  struct Live {
    recording::Call made;
    uint64_t bytes = 0;
    bool used = false;
  };

  std::map<uint64_t, Live> live_;
  std::set<uint32_t> used_devices_;
  bool stopped_ = false;
};

}  // namespace gmt::reports
