#include "reports/analysis/tensors/tensors_at.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <set>
#include <tuple>

#include "reports/analysis/call_sites.h"

namespace gmt::reports {
namespace {

constexpr uint32_t kStateTraits = recording::Holding::kParameter | recording::Holding::kOptimizerState;

std::span<const tally::Sighting> sightings_of_latest(const tally::Censuses& censuses) {
  return censuses.latest ? std::span{censuses.latest->sightings} : std::span<const tally::Sighting>{};
}

// Zero unless it holds parameters or an optimizer's state.
Id path_of_state(const tally::Censuses& censuses, Id id) {
  const tally::Holding* holding = censuses.find(id);
  return holding != nullptr && (holding->traits & kStateTraits) != 0 ? holding->path : 0;
}

// One path can hold several kinds of array, such as plain weights, moments and a count of steps. This is a
// path, the traits of state and a type.
using PartOfHolder = std::tuple<Id, uint32_t, Id>;

PartOfHolder part_of_holder(const tally::Censuses& censuses, Id id) {
  const tally::Holding* holding = censuses.find(id);
  return holding != nullptr ? PartOfHolder{holding->path, holding->traits & kStateTraits, holding->dtype}
                            : PartOfHolder{};
}

// The most that each part was seen to have at one time, for the paths that hold state.
std::map<PartOfHolder, uint64_t> counts_of_state(const tally::Censuses& censuses) {
  std::map<PartOfHolder, uint64_t> most;
  std::set<Id> paths;
  const auto add = [&](std::span<const tally::Sighting> of_one_census) {
    std::map<PartOfHolder, uint64_t> counts;
    for (const tally::Sighting& seen : of_one_census) {
      const PartOfHolder part = part_of_holder(censuses, seen.holding);
      most[part] = std::max(most[part], counts[part] += seen.count);
      if (const Id path = path_of_state(censuses, seen.holding)) paths.insert(path);
    }
  };
  add(sightings_of_latest(censuses));
  for (const auto& [stack, sightings] : censuses.by_stack) add(sightings);
  std::erase_if(most, [&](const auto& entry) { return !paths.contains(std::get<0>(entry.first)); });
  return most;
}

// A step's results can be met on their way to their variables, as in block_until_ready(). These are the
// holdings of such a function, where the stack's state also has a holder that is there for the next step.
std::set<Id> passing_holdings(CallSites& sites) {
  const tally::Censuses& censuses = sites.censuses();
  const Catalog& catalog = sites.catalog();
  std::set<Id> passing;
  for (const auto& [stack, sightings] : censuses.by_stack) {
    std::vector<Id> elsewhere;
    bool has_lasting = false;
    for (const tally::Sighting& seen : sightings) {
      const Id path = path_of_state(censuses, seen.holding);
      if (path == 0) continue;
      const auto is_its_function = [&](const recording::PythonFrame& frame) {
        return catalog.texts.at(path).text.starts_with(catalog.text(frame.function).value_or("") + "(): ");
      };
      if ((censuses.find(seen.holding)->traits & recording::Holding::kLocal) == 0 ||
          std::ranges::any_of(catalog.stacks.at(stack).python_frames, is_its_function)) {
        has_lasting = true;
      } else {
        elsewhere.push_back(seen.holding);
      }
    }
    if (has_lasting) passing.insert(elsewhere.begin(), elsewhere.end());
  }
  return passing;
}

}  // namespace

TensorsAt::TensorsAt(const tally::Cache& cache, const tally::Snapshot& moment, CallSites& sites)
    : all_{cache.tensors_at(moment)} {
  if (!sites.censuses().latest) return;
  if (cache.allocator.sub_allocates) {
    deal_out(sites);
    set_next_state_apart(sites.censuses());
  } else if (&moment == &cache.peak) {
    set_replaced_cache_apart(cache, sites);
  }
}

tally::Lifetime& TensorsAt::life_to_change(tally::TensorRef& entry) {
  tally::LiveTensor& copy = changed_.emplace_back(entry.get());
  entry = copy;
  return copy.life;
}

// A call's results are alive beside those of the last call, and no more.
void TensorsAt::deal_out(std::span<tally::TensorRef* const> unseen,
                         std::span<const tally::Sighting> sightings) {
  std::vector<uint64_t> dealt(sightings.size());
  for (tally::TensorRef* entry : unseen) {
    const tally::LiveTensor& tensor = *entry;
    std::optional<size_t> best;
    for (size_t at = 0; at < sightings.size(); ++at) {
      const tally::Sighting& seen = sightings[at];
      if (tensor.bytes < seen.least_bytes || tensor.bytes > seen.most_bytes || dealt[at] >= 2 * seen.count)
        continue;
      if (!best || dealt[at] * sightings[*best].count < dealt[*best] * seen.count) best = at;
    }
    if (!best) continue;
    ++dealt[*best];
    life_to_change(*entry).holding = sightings[*best].holding;
  }
}

void TensorsAt::deal_out(CallSites& sites) {
  constexpr size_t kMostPairs = 100'000'000;
  const tally::Censuses& censuses = sites.censuses();
  const auto is_held = [&, passing = passing_holdings(sites)](Id id) {
    return id != 0 && censuses.find(id)->path != 0 && !passing.contains(id);
  };
  // The calls that compile a function have other stacks than the later ones, so tensors go by their line.
  std::map<std::string, std::set<Id>> stacks;
  std::map<Id, std::string> lines;
  const auto line_of = [&](Id stack) -> const std::string& {
    const auto [known, is_new] = lines.try_emplace(stack);
    if (is_new) {
      const std::optional<Site> site = sites.site(stack);
      known->second = site ? site->text() : std::to_string(stack);
      stacks[known->second].insert(stack);
    }
    return known->second;
  };
  for (const tally::Sighting& seen : sightings_of_latest(censuses)) line_of(seen.stack);
  std::map<std::string, std::vector<tally::TensorRef*>> unseen;
  for (tally::TensorRef& entry : all_) {
    const tally::LiveTensor& tensor = entry;
    if (!is_held(tensor.life.holding) && !tensor.life.has(tally::Lifetime::kFreedInCall))
      unseen[line_of(tensor.stack)].push_back(&entry);
  }
  for (auto& [line, own] : unseen) {
    std::vector<tally::Sighting> held;
    for (const Id stack : stacks[line]) {
      std::ranges::copy_if(censuses.of_stack(stack), std::back_inserter(held),
                           [&](const tally::Sighting& seen) { return is_held(seen.holding); });
    }
    std::ranges::sort(own, {}, [](const tally::TensorRef* entry) { return entry->get().serial; });
    if (own.size() * held.size() <= kMostPairs) deal_out(own, held);
  }
}

// Until a step returns, the program has the old state, and nothing has the new one.
void TensorsAt::set_next_state_apart(const tally::Censuses& censuses) {
  std::map<PartOfHolder, std::vector<tally::TensorRef*>> by_part;
  for (tally::TensorRef& entry : all_)
    by_part[part_of_holder(censuses, entry.get().life.holding)].push_back(&entry);
  for (const auto& [part, count] : counts_of_state(censuses)) {
    std::vector<tally::TensorRef*>& own = by_part[part];
    std::ranges::sort(own, {}, [](const tally::TensorRef* entry) { return entry->get().serial; });
    for (size_t at = std::max(count, own.size() - std::min(own.size(), count)); at < own.size(); ++at)
      life_to_change(*own[at]).holding = tally::Censuses::kUnheld;
  }
}

// A model's cache appends by making a longer tensor, which sets the peak. The next free is the shorter one's.
void TensorsAt::set_replaced_cache_apart(const tally::Cache& cache, CallSites& sites) {
  const auto is_cached = [&](const tally::LiveTensor& tensor) {
    return sites.roles.role_of(tensor.stack, tensor.life) == TensorRole::kKvCache;
  };
  const auto next = std::ranges::find(cache.tensors.gone, cache.peak.releases + 1,
                                      &tally::Gone<tally::LiveTensor>::release);
  if (next == cache.tensors.gone.end() || !is_cached(next->item)) return;
  const auto with_serial = [&](uint64_t serial) {
    return std::ranges::find(all_, serial, [](const tally::LiveTensor& tensor) { return tensor.serial; });
  };
  const auto shorter = with_serial(next->item.serial);
  const auto longer = with_serial(cache.peak.level.serial);
  if (shorter == all_.end() || longer == all_.end() || shorter == longer || !is_cached(*longer)) return;
  tally::Lifetime& life = life_to_change(*shorter);
  life.flags |= tally::Lifetime::kFreedInCall;
  life.holding = 0;
}

}  // namespace gmt::reports
