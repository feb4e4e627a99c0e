// Which of the program's objects hold which tensors, from what the censuses found.
#pragma once

#include <map>
#include <set>
#include <span>
#include <utility>
#include <vector>

#include "reports/analysis/tensors/roles.h"
#include "reports/model/census.h"
#include "tally/tensors/cache.h"

namespace gmt::reports {

class CallSites;
struct AllocatorReport;

struct Held {
  const tally::Holding* holding = nullptr;  // Null if no holder is known, and otherwise it has a path.
  bool has_its_type = false;

  [[nodiscard]] tally::Id path() const { return holding != nullptr ? holding->path : 0; }
};

// For the tensors that were live at one moment, of a tally that no longer changes.
class HolderLookup {
 public:
  HolderLookup(std::span<const tally::TensorRef> tensors, CallSites& sites);

  // A tensor that no census saw takes the holder of the tensors like it that its stack made, if that holder
  // can have had so many.
  Held of(const tally::LiveTensor& tensor);
  [[nodiscard]] Text path_of(Held held) const;
  // What all of them agree on.
  TensorType type_of(std::span<const tally::LiveTensor* const> tensors);

 private:
  [[nodiscard]] Held taught(tally::Id stack, uint64_t bytes) const;

  CallSites& sites_;
  std::map<std::pair<tally::Id, uint64_t>, Held> taught_;
  std::set<std::pair<tally::Id, tally::Id>> outnumbered_;  // A stack and a path.
};

// Largest first, without the tensors that have no holder.
TensorHolders holders_of(std::span<const tally::TensorRef> tensors, CallSites& sites);

void report_census(const tally::Cache& cache, CallSites& sites, AllocatorReport& report);

// For a pool of CuPy's whose arrays have no events.
void report_pooled_arrays(uint32_t device, CallSites& sites, AllocatorReport& report);

}  // namespace gmt::reports
