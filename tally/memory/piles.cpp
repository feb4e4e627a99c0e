#include "tally/memory/piles.h"

#include <algorithm>
#include <functional>
#include <set>
#include <utility>

namespace gmt::tally {
namespace {

using recording::Resource;

constexpr size_t kMaxHighs = 128;

bool is_mostly_gone(const Piles::Place& place) { return 2 * place.count < place.peak_count; }

}  // namespace

void Piles::add(const Request& request, int sign, uint64_t time_ns) {
  if (stopped) return;
  // Only the pool allocations that grow their pool have a stack.
  Place& place = places[{request.resource, request.cause.api,
                         request.resource == Resource::kPoolMemory ? 0 : request.cause.stack}];
  if (sign < 0) {
    --place.count;
    place.bytes -= request.bytes;
    // What is let go because memory ran out had piled up until then.
    if (!place.given_back_ns && is_mostly_gone(place) && shortage_ns < place.last_ns)
      place.given_back_ns = time_ns;
    return;
  }
  if (place.made++ == 0 || request.cause.stack != 0) place.cause = request.cause;
  last_made_ns = std::max(last_made_ns, time_ns);
  place.bytes += request.bytes;
  place.peak_bytes = std::max(place.peak_bytes, place.bytes);
  ++place.count;
  if (!is_mostly_gone(place)) place.given_back_ns.reset();
  if (place.count <= place.peak_count) return;

  if (++place.peak_count == 1) place.first_ns = time_ns;
  place.last_ns = time_ns;
  if (std::exchange(place.thread_launches, request.thread_launches) != request.thread_launches) ++place.steps;
  if (place.peak_count % place.stride != 0) return;
  std::vector<uint64_t>& highs = place.high_times_ns;
  highs.push_back(time_ns);
  if (highs.size() < kMaxHighs) return;
  for (size_t i = 0; i < kMaxHighs / 2; ++i) highs[i] = highs[2 * i + 1];
  highs.resize(kMaxHighs / 2);
  place.stride = std::max(place.stride, 2 * place.stride);
}

void Piles::add_held(const Cause& cause, int64_t bytes) {
  Held& own = held[{Resource::kNone, cause.api, cause.stack}];
  own.now_bytes += static_cast<uint64_t>(bytes);
  own.peak_bytes = std::max(own.peak_bytes, own.now_bytes);
}

bool Piles::drop_idle_places(size_t most) {
  // A pile that was given back can still be a finding, so the largest stay.
  std::vector<std::pair<uint64_t, Maker>> gone;
  for (const auto& [maker, place] : places) {
    if (place.count == 0 && place.peak_count >= kLeastPile) gone.emplace_back(place.peak_bytes, maker);
  }
  std::ranges::sort(gone, std::greater{});
  for (size_t i = most; i < gone.size(); ++i) places.erase(gone[i].second);

  const auto is_idle = [](const auto& entry) {
    return entry.second.count == 0 && entry.second.peak_count < kLeastPile;
  };
  const auto holds_nothing = [](const auto& entry) { return entry.second.now_bytes == 0; };
  const auto idle =
      std::max(std::ranges::count_if(places, is_idle), std::ranges::count_if(held, holds_nothing));
  if (gone.size() <= most && static_cast<size_t>(idle) <= most) return false;
  std::erase_if(places, is_idle);
  std::set<Maker> wanted;
  for (const auto& [maker, place] : places)
    wanted.insert({Resource::kNone, place.cause.api, place.cause.stack});
  std::erase_if(held,
                [&](const auto& entry) { return holds_nothing(entry) && !wanted.contains(entry.first); });
  return true;
}

}  // namespace gmt::tally
