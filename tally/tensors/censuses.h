// What the censuses found: who held each live tensor, and who held those of each stack.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tally/memory/memory_replay.h"
#include "tally/tensors/cache.h"

namespace gmt::tally {

// A recording's Holding without its tensors. With no path, the census found no holder.
struct Holding {
  static constexpr uint8_t kWhole = 16;

  Id path = 0;
  uint32_t traits = 0;
  Id dtype = 0;
  std::optional<std::vector<int64_t>> shape;
  uint8_t viewed = kWhole;  // How much of their memory the holding tensors cover, in parts of kWhole.

  auto operator<=>(const Holding&) const = default;
  GMT_FIELDS(path, traits, dtype, shape, viewed)
};

// The tensors of one stack and one holding that a census saw in one allocator.
struct Sighting {
  Id allocator = 0;
  Id stack = 0;
  Id holding = 0;
  uint64_t count = 0;
  uint64_t bytes = 0;
  uint64_t least_bytes = 0;  // Of one tensor.
  uint64_t most_bytes = 0;
  GMT_FIELDS(allocator, stack, holding, count, bytes, least_bytes, most_bytes)
};

class Censuses {
 public:
  static constexpr Id kUnheld = 1;  // The first holding, which has no path.
  // Past this many holdings, new ones have no shape. Past twice as many, they have no path either.
  static constexpr size_t kMaxShapedHoldings = 8192;
  // Past this many stacks, only those of the latest census are remembered.
  static constexpr size_t kMaxStacks = 16'384;

  struct Latest {
    uint64_t time_ns = 0;
    recording::Census::Reason reason = recording::Census::Reason::kStride;
    uint64_t pause_ns = 0;
    uint64_t objects = 0;
    std::vector<Sighting> sightings;  // Of all that was live, in the order of their oldest tensors.
    uint32_t frameworks = recording::Census::kPytorch;
    GMT_FIELDS(time_ns, reason, pause_ns, objects, sightings, frameworks)
  };

  // The arrays in CuPy's pools, at the last census that saw them all.
  struct Pooled {
    struct OfDevice {
      std::vector<Sighting> sightings;  // With no allocator and no stack.
      Balance held;                     // By the whole process.
      GMT_FIELDS(sightings, held)
    };
    Latest census;
    std::map<uint32_t, OfDevice> devices;
    GMT_FIELDS(census, devices)
  };

  // Sets the holding in the lifetime of each tensor that was live then and still is.
  void add(const recording::Census& census, const Catalog& catalog, const Memory& memory,
           std::span<Cache> caches);

  // Brings the sightings up to date, as must be done before a tensor is freed and before they are read. That
  // takes a pass over all tensors, so it is not done for each of a census's many records.
  void settle(std::span<const Cache> caches) {
    if (is_unsettled && latest) take_sightings(*latest, caches);
  }

  // Null for none.
  [[nodiscard]] const Holding* find(Id holding) const;
  // From the last census that found a holder for any of the stack's tensors.
  [[nodiscard]] std::span<const Sighting> of_stack(Id stack) const;

  std::vector<Holding> holdings;  // By id, from 1.
  std::optional<Latest> latest;
  std::map<Id, std::vector<Sighting>> by_stack;
  uint64_t revision = 0;  // Rises whenever the sightings change.
  bool is_unsettled = false;
  uint64_t taken = 0;
  uint64_t given_up = 0;
  std::string last_problem;
  bool has_too_many_holdings = false;
  std::optional<Pooled> pooled;
  std::map<Id, Id> modules;      // The path of a class's instances, by its name. Both are texts.
  std::map<Id, uint32_t> cells;  // The number of a notebook's cell, by its file, which is a text.

  GMT_FIELDS(holdings, latest, by_stack, revision, is_unsettled, taken, given_up, last_problem,
             has_too_many_holdings, pooled, modules, cells)

 private:
  Id id_of(Holding holding);
  void mark(const recording::Holding& found, uint64_t time_ns, std::span<Cache> caches);
  void begin(const recording::Census& census, const Memory& memory, std::span<Cache> caches);
  void add_pooled(const recording::Holding& found);
  [[nodiscard]] bool is_held_remotely(Id stack) const;
  void take_sightings(Latest& census, std::span<const Cache> caches);

  std::map<Holding, Id> ids_;
};

}  // namespace gmt::tally
