#include "tally/memory/local_pools.h"

#include <algorithm>

#include "tally/memory/categories.h"

namespace gmt::tally {
namespace {

// The driver's own share per thread depends on what the loaded modules use. This is far above any seen.
constexpr uint64_t kMaxOverheadBytes = 8192;
constexpr uint64_t kFrameAlignmentBytes = 16;

// Rounding the pool up to a page adds less than one step of alignment to each thread.
uint64_t overhead_of(uint64_t pool_bytes, uint64_t threads, uint64_t stack_limit_bytes) {
  const uint64_t per_thread = pool_bytes / threads / kFrameAlignmentBytes * kFrameAlignmentBytes;
  return per_thread - std::min(per_thread, stack_limit_bytes);
}

bool can_resize(Category category) {
  return category != Category::kAllocations && category != Category::kAsyncPools &&
         category != Category::kStreams;
}

}  // namespace

Count LocalPools::resident_threads(const recording::Call& call) const {
  return call.device ? catalog_.gpu(*call.device).resident_threads() : std::nullopt;
}

const recording::Block* LocalPools::find_new_pool(const WholeCall& whole) const {
  const recording::Call& call = whole.call;
  const Count threads = resident_threads(call);
  if (!threads || !call.stack_limit_bytes) return nullptr;
  const Category category = catalog_.category_of(call);
  const auto likelihood = [&](const recording::Block& block) {
    return std::pair{!fits_device_heap(call, category, block.bytes), block.bytes};
  };
  const recording::Block* best = nullptr;
  for (const recording::Block& block : whole.blocks) {
    const uint64_t per_thread = block.bytes / *threads;
    const bool fits =
        per_thread > *call.stack_limit_bytes && per_thread <= *call.stack_limit_bytes + kMaxOverheadBytes;
    if (block.status == 0 && fits && !whole.frees(block.handle) &&
        (best == nullptr || likelihood(block) >= likelihood(*best)))
      best = &block;
  }
  return best;
}

PoolResize LocalPools::describe(const recording::Call& call, const Pool& old) const {
  return {.shape = call.shape,
          .stack_limit_bytes = call.stack_limit_bytes,
          .previous_stack_limit_bytes = old.stack_limit_bytes,
          .resident_threads = resident_threads(call),
          .free_bytes = lacked_memory(call) ? call.free_after_bytes : std::nullopt,
          .failed = lacked_memory(call),
          .reclaimed = call.action == recording::Action::kReclaim,
          .start_ns = call.start_ns,
          .duration_ns = call.duration_ns};
}

PoolChange LocalPools::follow(const WholeCall& whole) {
  const recording::Call& call = whole.call;
  if (call.action == recording::Action::kReset && call.result == 0) by_context_.erase(call.handle);
  if (call.context == 0 || (whole.blocks.empty() && whole.freed.empty() && !makes_context(call))) return {};

  Pool& pool = by_context_[call.context];
  PoolChange change = follow_pool(whole, pool);
  if (whole.frees(pool.heap_block)) pool.heap_block.reset();
  if (makes_context(call) && pool.block) {
    const uint64_t least_pool_bytes = resident_threads(call).value_or(0) * call.stack_limit_bytes.value_or(0);
    bool is_past_first_pool = false;
    for (const recording::Block& block : whole.blocks) {
      if (is_past_first_pool && block.status == 0 && block.handle != pool.block && !whole.frees(block.handle))
        change.code_blocks.push_back(block.handle);
      is_past_first_pool |= block.bytes > least_pool_bytes;
    }
  }
  if (!pool.heap_block) change.heap_block = pool.heap_block = find_heap(whole, pool);
  return change;
}

// Code or a graph can have the size of the default heap by chance. But the heap is the last block of its
// call, and a module that uses malloc has raised the pool's overhead by then.
std::optional<uint64_t> LocalPools::find_heap(const WholeCall& whole, const Pool& pool) const {
  const recording::Call& call = whole.call;
  const bool is_default = call.heap_limit_bytes == kDefaultHeapLimitBytes;
  if (is_default && pool.overhead_bytes <= pool.first_overhead_bytes) return std::nullopt;
  const Category category = catalog_.category_of(call);
  for (auto block = whole.blocks.rbegin(); block != whole.blocks.rend(); ++block) {
    if (block->status == 0 && block->handle != pool.block && fits_device_heap(call, category, block->bytes))
      return block->handle;
    if (is_default) break;
  }
  return std::nullopt;
}

PoolChange LocalPools::follow_pool(const WholeCall& whole, Pool& pool) const {
  const recording::Call& call = whole.call;
  const Pool old = pool;
  if (call.stack_limit_bytes) pool.stack_limit_bytes = call.stack_limit_bytes;
  const bool freed = whole.frees(old.block);
  const bool is_due = (!old.block || pool.stack_limit_bytes > old.stack_limit_bytes) &&
                      can_resize(catalog_.category_of(call));
  if (!freed && !is_due) return {};

  PoolChange change;
  for (const recording::Block& passing : whole.blocks) {
    if (freed && whole.frees(passing.handle) && passing.bytes > old.bytes)
      change.pool_blocks.push_back(passing.handle);
  }
  const recording::Block* block = find_new_pool(whole);
  if (block != nullptr) {
    change.pool_blocks.push_back(block->handle);
    pool.overhead_bytes =
        overhead_of(block->bytes, resident_threads(call).value_or(1), call.stack_limit_bytes.value_or(0));
    if (!pool.first_overhead_bytes) pool.first_overhead_bytes = pool.overhead_bytes;
  }
  if (block != nullptr || freed) {
    pool.block = block != nullptr ? std::optional{block->handle} : std::nullopt;
    pool.bytes = block != nullptr ? block->bytes : 0;
  }
  if (makes_context(call) || (block == nullptr && !freed && !lacked_memory(call))) return change;

  PoolResize& resize = change.resize.emplace(describe(call, old));
  resize.before_bytes = old.bytes;
  resize.after_bytes = pool.bytes;
  resize.change_bytes = difference(pool.bytes, old.bytes);
  if (resize.failed) resize.refused_bytes = whole.refused_bytes();
  if (block != nullptr) resize.overhead_bytes = pool.overhead_bytes;
  return change;
}

std::optional<PoolResize> LocalPools::follow_polled(const recording::Call& call, int64_t change_bytes) {
  if (call.context == 0 || !call.stack_limit_bytes) return std::nullopt;
  Pool& pool = by_context_[call.context];
  const Pool old = pool;
  pool.stack_limit_bytes = call.stack_limit_bytes;
  if (makes_context(call) || !old.stack_limit_bytes) return std::nullopt;

  // `bytes` is only a mark here: it is what a failed resize gave up, until the next launch takes it again.
  const bool about_kernel = call.shape != 0 || sets_stack_limit(call);
  const bool lost = about_kernel && lacked_memory(call) && change_bytes < 0;
  const bool regained = about_kernel && old.bytes > 0 && change_bytes > 0;
  if (call.stack_limit_bytes == old.stack_limit_bytes && !lost && !regained) return std::nullopt;
  pool.bytes = lost ? magnitude(change_bytes) : 0;
  PoolResize resize = describe(call, old);
  resize.change_bytes = change_bytes;
  return resize;
}

}  // namespace gmt::tally
