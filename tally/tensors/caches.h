// Adds a process's tensors up into a Cache for each allocator.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "tally/catalog.h"
#include "tally/memory/memory_replay.h"
#include "tally/observer.h"
#include "tally/tensors/cache.h"
#include "tally/tensors/censuses.h"
#include "tally/tensors/lifetimes.h"

namespace gmt::tally {

struct Caches {
  std::vector<Cache> all;  // By id, from 1.
  Lifetimes lifetimes;
  uint64_t last_serial = 0;
  uint64_t activity = 0;
  uint64_t backward_passes = 0;
  Censuses censuses;
  std::map<uint32_t, uint64_t> fraction_bits;  // Of each device's last recording::CacheCapped.

  // Of a live tensor, if the recording were to end here.
  [[nodiscard]] Lifetime life_so_far(const LiveTensor& tensor) const {
    return lifetimes.so_far(tensor.life, tensor.thread, tensor.serial);
  }
  GMT_FIELDS(all, lifetimes, last_serial, activity, backward_passes, censuses, fraction_bits)
};

// Keeps nothing of its own, so one is made for each record.
class CacheReplay {
 public:
  // `observer` may be null.
  CacheReplay(const Catalog& catalog, Memory& memory, Caches& caches, Observer* observer)
      : catalog_{catalog}, memory_{memory}, caches_{caches}, observer_{observer} {}

  void add(const recording::Allocator& allocator);
  void add(const recording::Tensor& tensor);
  void add(const recording::Segment& segment);
  void add(const recording::BackwardEdge& edge);
  void add(const recording::Refusal& refusal);
  void add(const recording::Allowance& allowance);
  void add(const recording::CacheCapped& cap) { caches_.fraction_bits[cap.device] = cap.fraction_bits; }
  void add(const recording::Census& census) { caches_.censuses.add(census, catalog_, memory_, caches_.all); }
  void add(const recording::Cell& cell) {
    catalog_.texts.check(cell.file);
    caches_.censuses.cells[cell.file] = cell.number;
  }
  void note_failed_call(const recording::Call& call);
  // For any call, once the memory's requests have it.
  void note_release(const recording::Call& call);
  // Likewise. A program can unmap a segment behind its allocator's back and map it again later, as vLLM does
  // to sleep. In between, the segment's tensors take no memory.
  void note_mapping(const recording::Call& call);
  // Completes the live tensors' lifetimes, and closes the timelines. Unless the program `has_exited`, an
  // allocator's end is now.
  void finish(bool has_exited);

 private:
  Cache& cache_at(Id allocator);
  [[nodiscard]] Snapshot snapshot(const Cache& cache, Id stack = 0) const;
  void take_end(Cache& cache) const;
  // The tensor's stack is as the catalog has it.
  void hold(Cache& cache, const recording::Tensor& tensor);
  void free(Cache& cache, uint64_t address, uint64_t time_ns, Id stack = 0);
  void release_segments(Cache& cache, const recording::Segment& released) const;

  void put_to_sleep(Cache& cache, const LiveSegment& segment, uint64_t time_ns);
  void wake(Cache& cache, uint64_t address, uint64_t time_ns);

  void add_sub_allocated(Cache& cache, const recording::Tensor& tensor);
  void free_sub_allocated(Cache& cache, uint64_t address, uint64_t time_ns);
  // Makes the blocks under these addresses the cache's, unless they are another's. False if there are none.
  bool take_segments(Cache& cache, uint64_t address, uint64_t bytes);
  void check_place(Cache& cache, const LiveTensor& tensor);

  const Catalog& catalog_;
  Memory& memory_;
  Caches& caches_;
  Observer* observer_;
};

inline History::Site site_of(const Cache& cache, Id stack) {
  return {.allocator = cache.allocator.id, .device = cache.allocator.device, .stack = stack};
}

}  // namespace gmt::tally
