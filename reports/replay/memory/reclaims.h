#pragma once

#include <map>

#include "recording/records.h"
#include "reports/model/describe.h"

namespace gmt::reports {

struct ProcessReport;

// Says what --reclaim-local-memory did.
class Reclaims {
 public:
  void add(const recording::Reclaim& reclaim);

  // Adds a note for each outcome. Needs the devices.
  void report(ProcessReport& process) const;

 private:
  struct Tally {
    uint64_t count = 0;
    recording::Reclaim last;
  };

  std::map<recording::Reclaim::Outcome, Tally> by_outcome_;
};

}  // namespace gmt::reports
