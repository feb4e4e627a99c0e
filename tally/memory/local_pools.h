// Follows each context's local-memory pool. The pool is the block that is freed and replaced within one call,
// with a size that fits the stack limit and the GPU's resident threads. The device heap is found here too,
// because the pool gives it away.
#pragma once

#include <map>
#include <optional>

#include "tally/catalog.h"
#include "tally/memory/call_order.h"
#include "tally/memory/ledger.h"

namespace gmt::tally {

// Making and destroying a context are no resizes. The sizes before and after are not known on a polled
// device.
struct PoolResize {
  Cause cause;
  Id shape = 0;
  Count stack_limit_bytes;
  Count previous_stack_limit_bytes;
  Count overhead_bytes;
  Count resident_threads;
  Count before_bytes;
  Count after_bytes;
  int64_t change_bytes = 0;
  Count refused_bytes;
  Count free_bytes;
  bool failed = false;
  bool reclaimed = false;
  uint64_t start_ns = 0;
  uint64_t duration_ns = 0;
  GMT_FIELDS(cause, shape, stack_limit_bytes, previous_stack_limit_bytes, overhead_bytes, resident_threads,
             before_bytes, after_bytes, change_bytes, refused_bytes, free_bytes, failed, reclaimed, start_ns,
             duration_ns)
};

struct PoolChange {
  std::vector<uint64_t> pool_blocks;  // One call can resize twice: for a module, then for a frame.
  std::optional<uint64_t> heap_block;
  std::vector<uint64_t> code_blocks;  // What eager loading adds to a new context, after its first pool.
  std::optional<PoolResize> resize;   // Without its cause.
};

class LocalPools {
 public:
  struct Pool {
    std::optional<uint64_t> block;
    uint64_t bytes = 0;
    Count stack_limit_bytes;
    Count overhead_bytes;
    Count first_overhead_bytes;
    std::optional<uint64_t> heap_block;
    GMT_FIELDS(block, bytes, stack_limit_bytes, overhead_bytes, first_overhead_bytes, heap_block)
  };

  using ByContext = std::map<uint64_t, Pool>;

  LocalPools(const Catalog& catalog, ByContext& pools) : catalog_{catalog}, by_context_{pools} {}

  PoolChange follow(const WholeCall& whole);

  // For a polled device, where only the change in the whole is known.
  std::optional<PoolResize> follow_polled(const recording::Call& call, int64_t change_bytes);

 private:
  PoolChange follow_pool(const WholeCall& whole, Pool& pool) const;
  [[nodiscard]] std::optional<uint64_t> find_heap(const WholeCall& whole, const Pool& pool) const;
  [[nodiscard]] const recording::Block* find_new_pool(const WholeCall& whole) const;
  [[nodiscard]] PoolResize describe(const recording::Call& call, const Pool& old) const;
  [[nodiscard]] Count resident_threads(const recording::Call& call) const;

  const Catalog& catalog_;
  ByContext& by_context_;
};

}  // namespace gmt::tally
