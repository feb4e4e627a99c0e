// Keeps a ledger from changes in the device's free memory, when its blocks cannot be seen.
#pragma once

#include "tally/memory/ledger.h"
#include "tally/memory/local_pools.h"

namespace gmt::tally {

class PolledMemory {
 public:
  // NVML's figure for the process, which is the best start for the first poll.
  void set_witness(uint64_t bytes) { witness_bytes_ = bytes; }
  void note_release(const Cause& cause) { last_released_ = cause; }

  // Charges the call's change to the ledger. Returns the resize, if it was one.
  std::optional<PoolResize> apply(const recording::Call& call, Cause cause, const Catalog& catalog,
                                  LocalPools& pools, Ledger& ledger);

  GMT_FIELDS(witness_bytes_, last_released_, last_poll_ns_, last_free_bytes_)

 private:
  int64_t change_in(const recording::Call& call, uint64_t held_bytes, uint64_t total_bytes);
  void release(const recording::Call& call, const Cause& cause, uint64_t bytes, Ledger& ledger) const;

  Count witness_bytes_;  // Until it has been used.
  std::optional<Cause> last_released_;
  uint64_t last_poll_ns_ = 0;
  uint64_t last_free_bytes_ = 0;
};

}  // namespace gmt::tally
