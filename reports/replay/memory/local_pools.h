// Follows each context's local-memory pool. The pool is the block that is freed and replaced within one call,
// with a size that fits the stack limit and the GPU's resident threads. The device heap is found here too,
// because the pool gives it away.
#pragma once

#include <map>
#include <optional>

#include "reports/model/memory.h"
#include "reports/replay/catalog.h"
#include "reports/replay/memory/call_order.h"

namespace gmt::reports {

struct PoolChange {
  std::vector<uint64_t> pool_blocks;  // One call can resize twice: for a module, then for a frame.
  std::optional<uint64_t> heap_block;
  std::vector<uint64_t> code_blocks;  // What eager loading adds to a new context, after its first pool.
  std::optional<Resize> resize;       // Without its origin. Making and destroying a context are no resizes.
};

class LocalPools {
 public:
  explicit LocalPools(const Catalog& catalog) : catalog_{catalog} {}

  PoolChange follow(const WholeCall& whole);

  // For a polled device, where only the change in the whole is known.
  std::optional<Resize> follow_polled(const recording::Call& call, int64_t change_bytes);

 private:
  struct Pool {
    std::optional<uint64_t> block;
    uint64_t bytes = 0;
    Count stack_limit_bytes;
    Count overhead_bytes;
    Count first_overhead_bytes;
    std::optional<uint64_t> heap_block;
  };

  PoolChange follow_pool(const WholeCall& whole, Pool& pool) const;
  [[nodiscard]] std::optional<uint64_t> find_heap(const WholeCall& whole, const Pool& pool) const;
  [[nodiscard]] const recording::Block* find_new_pool(const WholeCall& whole) const;
  [[nodiscard]] Resize describe(const recording::Call& call, const Pool& old) const;
  [[nodiscard]] Count resident_threads(const recording::Call& call) const;

  const Catalog& catalog_;
  std::map<uint64_t, Pool> by_context_;
};

}  // namespace gmt::reports
