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

  // The device of this thread's current context, which is introduced; zero for none. The driver is asked
  // again only for another context or `generation`, which must change whenever a context is destroyed.
  uint32_t current_from_1(CUcontext context, uint32_t generation) {
    if (context == nullptr) return 0;
    if (current_.owner != this || current_.context != context || current_.generation != generation)
        [[unlikely]] {
      const std::optional<uint32_t> device = driver_.current_device();
      if (!device) return 0;
      introduce(*device);
      current_ = {this, context, generation, *device};
    }
    return current_.device + 1;
  }

  // Whether an allocation cannot fit into a block which the driver already has.
  static bool must_make_requests(recording::Resource resource, uint64_t bytes) {
    constexpr uint64_t kDevicePageBytes = uint64_t{2} << 20U;
    return resource == recording::Resource::kDeviceMemory && bytes > kDevicePageBytes;
  }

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

  struct Current {
    const Devices* owner;
    CUcontext context;
    uint32_t generation;
    uint32_t device;
  };

  [[gnu::tls_model("initial-exec")]] static constinit inline thread_local Current current_{};

  Recorder& recorder_;
  const Driver& driver_;
  std::mutex mutex_;
  std::map<uint32_t, State> states_;
  uint64_t largest_block_bytes_ = 0;
  std::atomic<uint64_t> introduced_{0};  // A bit for each of the first ordinals.
  std::atomic<bool> any_polled_{false};
};

}  // namespace gmt::tracer
