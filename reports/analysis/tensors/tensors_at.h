// The tensors of one moment, with what that moment adds to the censuses' knowledge of their holders.
#pragma once

#include <deque>
#include <span>
#include <vector>

#include "tally/tensors/cache.h"
#include "tally/tensors/censuses.h"

namespace gmt::reports {

class CallSites;

// One call of a compiled function makes arrays for several holders with one stack, so those that no census
// saw are dealt out among the holders in the proportions that a census did see.
//
// A holder that replaces its tensors has only one copy at a time, although both are live for a moment.
class TensorsAt {
 public:
  TensorsAt(const tally::Cache& cache, const tally::Snapshot& moment, CallSites& sites);
  TensorsAt(const TensorsAt&) = delete;
  TensorsAt& operator=(const TensorsAt&) = delete;

  // By address.
  [[nodiscard]] std::span<const tally::TensorRef> all() const { return all_; }

 private:
  tally::Lifetime& life_to_change(tally::TensorRef& entry);
  void deal_out(CallSites& sites);
  void deal_out(std::span<tally::TensorRef* const> unseen, std::span<const tally::Sighting> sightings);
  void set_next_state_apart(const tally::Censuses& censuses);
  void set_replaced_cache_apart(const tally::Cache& cache, CallSites& sites);

  std::vector<tally::TensorRef> all_;
  std::deque<tally::LiveTensor> changed_;  // Copies, which stand in for the tally's own.
};

}  // namespace gmt::reports
