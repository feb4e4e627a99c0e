#include "reports/replay/memory/piles.h"

#include <algorithm>
#include <functional>
#include <utility>

namespace gmt::reports {
namespace {

using recording::Resource;

constexpr uint64_t kLeastPile = 16;
constexpr size_t kMaxHighs = 128;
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

bool is_mostly_gone(const Pile& pile) { return 2 * pile.end_count < pile.peak_count; }

}  // namespace

void Piles::add(const Request& request, int sign, uint64_t time_ns) {
  if (stopped_) return;
  // Only the pool allocations that grow their pool have a stack.
  Place& place = places_[{request.resource, request.cause.api,
                          request.resource == Resource::kPoolMemory ? 0 : request.cause.stack}];
  Pile& pile = place.pile;
  if (sign < 0) {
    --pile.end_count;
    place.bytes -= request.bytes;
    // What is let go because memory ran out had piled up until then.
    if (!place.given_back_ns && is_mostly_gone(pile) && shortage_ns_ < pile.last_ns)
      place.given_back_ns = time_ns;
    return;
  }
  if (pile.made++ == 0 || request.cause.stack != 0) place.cause = request.cause;

  last_made_ns_ = std::max(last_made_ns_, time_ns);
  place.bytes += request.bytes;
  pile.requested_bytes = std::max(pile.requested_bytes, known(place.bytes));
  ++pile.end_count;
  if (!is_mostly_gone(pile)) place.given_back_ns.reset();
  if (pile.end_count <= pile.peak_count) return;

  if (++pile.peak_count == 1) pile.first_ns = time_ns;
  pile.last_ns = time_ns;
  if (std::exchange(place.thread_launches, request.thread_launches) != request.thread_launches) ++pile.steps;
  if (pile.peak_count % place.step != 0) return;
  std::vector<uint64_t>& highs = place.high_times_ns;
  highs.push_back(time_ns);
  if (highs.size() < kMaxHighs) return;
  for (size_t i = 0; i < kMaxHighs / 2; ++i) highs[i] = highs[2 * i + 1];
  highs.resize(kMaxHighs / 2);
  place.step *= 2;
}

void Piles::add_held(const Cause& cause, int64_t bytes) {
  Held& held = held_[{cause.api, cause.stack}];
  held.now_bytes += static_cast<uint64_t>(bytes);
  held.peak_bytes = std::max(held.peak_bytes, held.now_bytes);
}

// Each quarter of the work must add a fair part. The first is let off, since loading and warming up can fill
// it.
bool Piles::is_steady(const Place& place, uint64_t begin_ns, uint64_t end_ns) {
  if (place.pile.peak_count < kLeastPile || end_ns <= begin_ns) return false;
  std::array<size_t, kParts> added{};
  for (const uint64_t time_ns : place.high_times_ns) {
    if (time_ns >= begin_ns)
      ++added.at(std::min((time_ns - begin_ns) / ((end_ns - begin_ns) / kParts + 1), kParts - 1));
  }
  return std::all_of(added.begin() + 1, added.end(),
                     [&](size_t count) { return count * 16 >= place.high_times_ns.size(); });
}

std::vector<Pile> Piles::report(Count first_launch_ns, uint64_t work_end_ns, CallSites& sites) const {
  const uint64_t end_ns = std::max(work_end_ns, last_made_ns_);
  std::vector<std::pair<Pile, Cause>> found;
  for (const auto& [key, place] : places_) {
    // A last copy or launch can follow the final release, so a new phase must also have made something.
    if (place.given_back_ns && *place.given_back_ns < std::min(work_end_ns, last_made_ns_)) continue;
    // The first few can be far apart, while code is loaded and compiled.
    const std::vector<uint64_t>& highs = place.high_times_ns;
    const uint64_t begin_ns =
        std::max(first_launch_ns.value_or(0), highs.empty() ? 0 : highs[highs.size() / 8]);
    if (!is_steady(place, begin_ns, end_ns)) continue;
    Pile pile = place.pile;
    pile.kind = kind_of(std::get<Resource>(key));
    if (const auto held = held_.find({place.cause.api, place.cause.stack}); held != held_.end())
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
