// Decides which processes of two sides are the same one, and which of one side are repeats.
#pragma once

#include <string>
#include <vector>

#include "reports/model/report.h"

namespace gmt::reports {

// Repeats of one process. Never empty.
using Runs = std::vector<const ProcessReport*>;

struct Pair {
  Runs before;
  Runs after;
};

struct Pairing {
  std::vector<Pair> pairs;
  std::vector<Runs> only_before;
  std::vector<Runs> only_after;
};

// Ranks only ever match their own. Within a rank: equal commands, then equal programs, then whatever is left
// if it is one a side. Like processes of one run are workers, not repeats, and are paired in the order of
// their start.
Pairing pair_processes(const Report& before, const Report& after);

std::string label_of(const ProcessReport& process);

// The run with the median peak, so that its ledger is a real one and adds up.
const ProcessReport& typical_run(const Runs& runs);

}  // namespace gmt::reports
