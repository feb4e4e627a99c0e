#include "reports/replay/memory/steady_piles.h"

#include <algorithm>

namespace gmt::reports {
namespace {

using recording::Resource;

constexpr size_t kMaxPiles = 20;
constexpr uint64_t kParts = 4;

const char* kind_of(Resource resource) {
  switch (resource) {
    case Resource::kManagedMemory: return "managed buffer";
    case Resource::kPinnedMemory: return "pinned buffer";
    case Resource::kArray: return "array";
    case Resource::kContext: return "context";
    case Resource::kStream: return "stream";
    case Resource::kModule: return "module";
    case Resource::kGraph: return "graph";
    default: return "buffer";
  }
}

// Each quarter of the work must add a fair part. The first is let off, since loading and warming up can fill
// it.
bool is_steady(const tally::Piles::Place& place, uint64_t begin_ns, uint64_t end_ns) {
  if (place.peak_count < tally::kLeastPile || end_ns <= begin_ns) return false;
  std::array<size_t, kParts> added{};
  for (const uint64_t time_ns : place.high_times_ns) {
    if (time_ns >= begin_ns)
      ++added.at(std::min((time_ns - begin_ns) / ((end_ns - begin_ns) / kParts + 1), kParts - 1));
  }
  return std::all_of(added.begin() + 1, added.end(),
                     [&](size_t count) { return count * 16 >= place.high_times_ns.size(); });
}

}  // namespace

std::vector<Pile> steady_piles(const tally::Piles& all, Count first_launch_ns, uint64_t work_end_ns,
                               CallSites& sites) {
  const uint64_t end_ns = std::max(work_end_ns, all.last_made_ns);
  std::vector<std::pair<Pile, tally::Cause>> found;
  for (const auto& [key, place] : all.places) {
    // A last copy or launch can follow the final release, so a new phase must also have made something.
    if (place.given_back_ns && *place.given_back_ns < std::min(work_end_ns, all.last_made_ns)) continue;
    // The first few can be far apart, while code is loaded and compiled.
    const std::vector<uint64_t>& highs = place.high_times_ns;
    const uint64_t begin_ns =
        std::max(first_launch_ns.value_or(0), highs.empty() ? 0 : highs[highs.size() / 8]);
    if (!is_steady(place, begin_ns, end_ns)) continue;
    Pile pile{.kind = kind_of(key.resource),
              .made = place.made,
              .peak_count = place.peak_count,
              .end_count = place.count,
              .steps = place.steps,
              .requested_bytes = known(place.peak_bytes),
              .first_ns = place.first_ns,
              .last_ns = place.last_ns};
    if (const auto held = all.held.find({Resource::kNone, place.cause.api, place.cause.stack});
        held != all.held.end())
      pile.held_bytes = held->second.peak_bytes;
    found.emplace_back(std::move(pile), place.cause);
  }
  std::ranges::stable_sort(found, std::greater{}, [](const auto& entry) {
    return std::max(entry.first.held_bytes, entry.first.requested_bytes.value_or(0));
  });
  found.resize(std::min(found.size(), kMaxPiles));
  std::vector<Pile> piles;
  for (auto& [pile, cause] : found) {
    pile.origin = sites.origin(cause.api, cause.stack, 0);
    piles.push_back(std::move(pile));
  }
  return piles;
}

}  // namespace gmt::reports
