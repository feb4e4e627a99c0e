// Counts what each place makes and destroys, and when its count reached new highs.
#pragma once

#include <map>

#include "tally/memory/requests.h"

namespace gmt::tally {

// No fewer than this can be a pile.
inline constexpr uint64_t kLeastPile = 16;

struct Piles {
  struct Maker {
    recording::Resource resource = recording::Resource::kNone;
    Id api = 0;
    Id stack = 0;

    auto operator<=>(const Maker&) const = default;
    GMT_FIELDS(resource, api, stack)
  };

  struct Place {
    Cause cause;
    uint64_t made = 0;
    uint64_t count = 0;
    uint64_t peak_count = 0;
    uint64_t bytes = 0;
    uint64_t peak_bytes = 0;
    uint64_t first_ns = 0;
    uint64_t last_ns = 0;  // Of the last new high.
    uint64_t steps = 0;    // New highs with a launch since the one before.
    uint64_t thread_launches = 0;
    uint64_t stride = 1;
    std::vector<uint64_t> high_times_ns;  // When the count reached each multiple of `stride`.
    Count given_back_ns;                  // Since when the count has been under half its peak.

    GMT_FIELDS(cause, made, count, peak_count, bytes, peak_bytes, first_ns, last_ns, steps, thread_launches,
               stride, high_times_ns, given_back_ns)
    void check() const {
      if (stride == 0) throw recording::DecodeError{"a place's count has no stride"};
    }
  };

  struct Held {
    uint64_t now_bytes = 0;
    uint64_t peak_bytes = 0;
    GMT_FIELDS(now_bytes, peak_bytes)
  };

  std::map<Maker, Place> places;
  std::map<Maker, Held> held;  // Without the resource.
  uint64_t last_made_ns = 0;
  Count shortage_ns;
  bool stopped = false;  // What is destroyed from here on is the exit's doing.

  void add(const Request& request, int sign, uint64_t time_ns);
  void add_held(const Cause& cause, int64_t bytes);

  // Those that hold nothing, if there are more than `most`; that many of the largest piles stay. True if so.
  bool drop_idle_places(size_t most);

  GMT_FIELDS(places, held, last_made_ns, shortage_ns, stopped)
};

}  // namespace gmt::tally
