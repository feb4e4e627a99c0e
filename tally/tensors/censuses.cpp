#include "tally/tensors/censuses.h"

#include <algorithm>
#include <tuple>

namespace gmt::tally {
namespace {

Holding holding_of(const recording::Holding& found, uint64_t count, uint64_t bytes) {
  constexpr size_t kMaxAxes = 16;
  constexpr uint64_t kRoundingBytes = 512;  // Even a scalar takes this much.
  Holding holding{found.path, found.traits, found.dtype};
  // An empty shape is a scalar's only if the census could read the tensor.
  if (found.shape.size() <= kMaxAxes && (found.dtype != 0 || !found.shape.empty()))
    holding.shape = found.shape;
  bytes -= std::min(bytes, count * kRoundingBytes);
  if (found.viewed_bytes != 0 && found.viewed_bytes < bytes)
    holding.viewed = static_cast<uint8_t>(found.viewed_bytes / (bytes / Holding::kWhole + 1) + 1);
  return holding;
}

// Threads without the GIL go on during a census, and no object can have what they make until it is over.
bool was_there_to_find(const LiveTensor& tensor, const Censuses::Latest& census) {
  return tensor.made_ns <= census.time_ns - std::min(census.time_ns, census.pause_ns);
}

std::vector<Sighting> sightings_in(std::span<const Cache> caches, const Censuses::Latest& census) {
  using Aged = std::pair<uint64_t, Sighting>;  // With the serial of its oldest tensor.
  std::map<std::tuple<Id, Id, Id>, Aged> groups;
  for (const Cache& cache : caches) {
    for (const auto& [address, tensor] : cache.tensors.live) {
      if (tensor.life.holding == 0 && !was_there_to_find(tensor, census)) continue;
      const Sighting first{cache.allocator.id, tensor.stack, tensor.life.holding, 0, 0, tensor.bytes};
      auto& [serial, sum] =
          groups.try_emplace({first.allocator, first.stack, first.holding}, tensor.serial, first)
              .first->second;
      serial = std::min(serial, tensor.serial);
      ++sum.count;
      sum.bytes += tensor.bytes;
      sum.least_bytes = std::min(sum.least_bytes, tensor.bytes);
      sum.most_bytes = std::max(sum.most_bytes, tensor.bytes);
    }
  }
  // By age, since a stack's id depends on the size cap.
  std::map<uint64_t, const Sighting*> by_age;
  for (const auto& [key, aged] : groups) by_age[aged.first] = &aged.second;
  std::vector<Sighting> sightings;
  sightings.reserve(by_age.size());
  for (const auto& [serial, sighting] : by_age) sightings.push_back(*sighting);
  return sightings;
}

}  // namespace

const Holding* Censuses::find(Id holding) const {
  if (holding > holdings.size()) throw recording::DecodeError{"a tensor has a holder that does not exist"};
  return holding == 0 ? nullptr : &holdings[holding - 1];
}

std::span<const Sighting> Censuses::of_stack(Id stack) const {
  const auto found = by_stack.find(stack);
  return found != by_stack.end() ? found->second : std::span<const Sighting>{};
}

Id Censuses::id_of(Holding holding) {
  if (ids_.empty()) {
    for (Id id = 0; const Holding& known : holdings) ids_.emplace(known, ++id);
  }
  if (!ids_.contains(holding) && holdings.size() >= kMaxShapedHoldings) {
    has_too_many_holdings = true;
    holding.shape.reset();
    if (!ids_.contains(holding) && holdings.size() >= 2 * kMaxShapedHoldings) return kUnheld;
  }
  const auto [entry, is_new] = ids_.try_emplace(holding, static_cast<Id>(holdings.size() + 1));
  if (is_new) holdings.push_back(std::move(holding));
  return entry->second;
}

void Censuses::mark(const recording::Holding& found, uint64_t time_ns, std::span<Cache> caches) {
  std::vector<LiveTensor*> tensors;
  for (Cache& cache : caches) {
    for (const uint64_t address : found.addresses) {
      const auto live = cache.tensors.live.find(address);
      if (live != cache.tensors.live.end() && live->second.made_ns <= time_ns)
        tensors.push_back(&live->second);
    }
  }
  if (tensors.empty() || found.path == 0) return;
  uint64_t bytes = 0;
  for (const LiveTensor* tensor : tensors) bytes += tensor->bytes;
  const Id id = id_of(holding_of(found, tensors.size(), bytes));
  for (LiveTensor* tensor : tensors) tensor->life.holding = id;
}

void Censuses::add_pooled(const recording::Holding& found) {
  if (!pooled || found.pooled_bytes == 0 || found.path == 0) return;
  const auto device = pooled->devices.find(found.device);
  if (device == pooled->devices.end()) return;
  const uint64_t count = found.addresses.size();
  device->second.sightings.push_back({.holding = id_of(holding_of(found, count, found.pooled_bytes)),
                                      .count = count,
                                      .bytes = found.pooled_bytes});
}

bool Censuses::is_held_remotely(Id stack) const {
  return std::ranges::any_of(of_stack(stack), [&](const Sighting& seen) {
    const Holding* holding = find(seen.holding);
    return holding != nullptr && (holding->traits & recording::Holding::kRemote) != 0;
  });
}

void Censuses::take_sightings(Latest& census, std::span<const Cache> caches) {
  is_unsettled = false;
  ++revision;
  census.sightings = sightings_in(caches, census);
  std::map<Id, std::vector<Sighting>> seen;
  for (const Sighting& sighting : census.sightings) {
    if (sighting.stack != 0) seen[sighting.stack].push_back(sighting);
  }
  std::erase_if(seen, [](const auto& entry) {
    return std::ranges::all_of(entry.second, [](const Sighting& each) { return each.holding == kUnheld; });
  });
  if (by_stack.size() > kMaxStacks) by_stack.clear();
  for (auto& [stack, own] : seen) by_stack[stack] = std::move(own);
}

// That a quick census misses a tensor says nothing where only a whole one found its like.
void Censuses::begin(const recording::Census& census, const Memory& memory, std::span<Cache> caches) {
  settle(caches);
  ++taken;
  const Latest begun{census.time_ns, census.reason, census.pause_ns, census.objects, {}, census.frameworks};
  latest = begun;
  const Id unheld = id_of({});
  for (Cache& cache : caches) {
    for (auto& [address, tensor] : cache.tensors.live) {
      if (was_there_to_find(tensor, begun) && (census.is_whole || !is_held_remotely(tensor.stack)))
        tensor.life.holding = unheld;
    }
  }
  if (!census.is_whole || (census.frameworks & recording::Census::kCupy) == 0) return;
  Pooled& arrays = pooled.emplace(Pooled{begun});
  for (const auto& [ordinal, device] : memory.devices) arrays.devices[ordinal].held = memory.balance(ordinal);
}

void Censuses::add(const recording::Census& census, const Catalog& catalog, const Memory& memory,
                   std::span<Cache> caches) {
  constexpr size_t kMaxProblemBytes = 500;
  for (const recording::Holding& found : census.holdings) {
    catalog.texts.check(found.path);
    catalog.texts.check(found.dtype);
  }
  if (!census.problem.empty()) {
    ++given_up;
    last_problem = census.problem.substr(0, kMaxProblemBytes);
    return;
  }
  for (const auto& [name, path] : census.modules) {
    catalog.texts.check(name);
    catalog.texts.check(path);
    if (modules.size() < kMaxShapedHoldings) modules[name] = path;
  }
  if (!latest || latest->time_ns != census.time_ns) begin(census, memory, caches);
  for (const recording::Holding& found : census.holdings) {
    mark(found, census.time_ns, caches);
    if (pooled && pooled->census.time_ns == census.time_ns) add_pooled(found);
  }
  is_unsettled = true;
}

}  // namespace gmt::tally
