// The one rule for growth. It knows nothing of what grows: buffers, streams, modules, graphs or tensors.
//
// A site grows if its floor, the least that it holds in an epoch, keeps rising to the end of the work.
// Set-up, warm-up and bounded caches level off, and a sweep returns to its floor.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/numbers.h"

namespace gmt::reports {

// A rise over fewer steps may be set-up. What the program gives back in the end needs twice as many.
inline constexpr uint64_t kLeastSteps = 5;
// The floor may rest for a step and this part of the work of its rise. The later half of a rise must add this
// part too.
inline constexpr uint64_t kFairPart = 8;
// Growth matters from this size, or if it would fill the GPU within this time.
inline constexpr uint64_t kNotableGrowthBytes = 64 * kMiB;
inline constexpr uint64_t kHorizonNs = 3'600'000'000'000;
// Where no steps can be seen, this many rises over this time stand for them. So many of the driver's objects
// also matter whatever their size.
inline constexpr uint64_t kMany = 16;
inline constexpr uint64_t kLastingNs = 2'000'000'000;

struct FloorHistory {
  struct Epoch {
    uint64_t floor = 0;
    uint64_t work = 0;
    uint64_t set_up_work = 0;  // As much of it as making and filling the site's own things takes.
    bool ends_step = false;
    bool runs_new_kernel = false;
    uint64_t end_ns = 0;
    bool frees = false;
  };
  std::vector<Epoch> epochs;
  uint64_t end_level = 0;
  uint64_t work_since_last_made = 0;
};

struct Rise {
  size_t first_epoch = 0;  // In which the first and the last of it were made.
  size_t last_epoch = 0;
  // If it may have ended in mid-step, where. The rest is then of the steps before that.
  std::optional<size_t> unfinished_epoch;
  uint64_t amount = 0;  // In the floor's unit.
  uint64_t rises = 0;
  uint64_t steps = 0;  // Rises that a step of known work lies between.
  uint64_t duration_ns = 0;
  bool has_fallen = false;  // It was given back just before the work ended.

  [[nodiscard]] bool is_slow_and_steady() const { return rises >= kMany && duration_ns >= kLastingNs; }
};

// The rise of the floor that lasts to the end of the work, if there is one. It is growth if it has enough
// steps, or is slow and steady.
std::optional<Rise> last_rise(const FloorHistory& history);

inline bool has_enough_steps(const Rise& rise, bool was_given_back) {
  return rise.steps >= (was_given_back ? 2 : 1) * kLeastSteps;
}

// `room_bytes` is what the process could still take of its GPU.
bool growth_matters(uint64_t bytes, uint64_t duration_ns, Count room_bytes);

}  // namespace gmt::reports
