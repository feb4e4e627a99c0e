// The GPUs that the process uses, and whether the blocks seen on each can be trusted.
//
// The kernel driver's requests have no stable layout, so each run has to earn that trust: the pool of a new
// context and the program's first large allocation must show up as blocks that are large enough.
#pragma once

#include <atomic>
#include <map>
#include <mutex>

#include "tracer/cuda/driver.h"
#include "tracer/process/recorder.h"

namespace gmt::tracer {

// Thread-safe.
class Devices {
 public:
  Devices(Recorder& recorder, const Driver& driver) : recorder_{recorder}, driver_{driver} {}

  // Records the device if it is new.
  void introduce(uint32_t ordinal);

  void block_granted(uint64_t bytes);

  // Puts a finished call to the test, with the bytes granted inside it. True if its device is polled from now
  // on and was not before.
  bool lost_trust(const recording::Call& call, uint64_t granted_bytes);

  [[nodiscard]] bool any_polled() const { return any_polled_.load(std::memory_order_relaxed); }
  bool is_polled(uint32_t ordinal);

  // Returns the handle that it replaces; zero is none.
  uint64_t exchange_primary_context(uint32_t ordinal, uint64_t context);

  void record_witness(uint32_t ordinal);
  void record_witnesses();

 private:
  struct State {
    std::string uuid;
    uint64_t resident_threads = 0;
    uint64_t primary_context = 0;
    bool allocation_tested = false;
    bool polled = false;
  };

  Recorder& recorder_;
  const Driver& driver_;
  std::mutex mutex_;
  std::map<uint32_t, State> states_;
  uint64_t largest_block_bytes_ = 0;
  std::atomic<bool> any_polled_{false};
};

}  // namespace gmt::tracer
