#include "reports/analysis/tensors/tensor_holders.h"

#include <algorithm>
#include <iterator>
#include <set>
#include <tuple>

#include "reports/analysis/call_sites.h"
#include "reports/analysis/memory/ledger_lines.h"
#include "reports/frameworks/frameworks.h"
#include "reports/model/group_by.h"
#include "reports/model/tensors.h"

namespace gmt::reports {
namespace {

HolderKind holder_kind(const tally::Holding& holding) {
  using recording::Holding;
  const auto has = [&](Holding::Trait trait) { return (holding.traits & trait) != 0; };
  if (has(Holding::kGarbage)) return HolderKind::kGarbage;
  if (has(Holding::kTraceback)) return HolderKind::kTraceback;
  if (has(Holding::kFunctionCache)) return HolderKind::kFunctionCache;
  if (has(Holding::kGraph)) return HolderKind::kGraph;
  if (holding.viewed <= tally::Holding::kWhole / 4) return HolderKind::kView;
  return has(Holding::kLocal) ? HolderKind::kLocal : HolderKind::kContainer;
}

TensorType type_in(Held held, const Catalog& catalog) {
  if (!held.has_its_type) return {};
  TensorType type{catalog.text(held.holding->dtype)};
  if (!held.holding->shape) return type;
  std::vector<Count>& shape = type.shape.emplace();
  for (const int64_t size : *held.holding->shape)
    shape.push_back(size < 0 ? std::nullopt : Count{static_cast<uint64_t>(size)});
  return type;
}

// PyTorch leaves up to 1 MiB of a large block with its tensor, so one shape has several sizes.
bool has_size(const tally::Sighting& seen, uint64_t bytes) {
  const uint64_t slack = std::min(bytes, seen.least_bytes) > tally::Cache::kSmallTensorBytes ? kMiB : 0;
  return bytes + slack >= seen.least_bytes && bytes <= seen.most_bytes + slack;
}

// Tensors of one stack, role and holding.
struct HeldPart {
  Held held;
  Id stack = 0;
  TensorRole role = TensorRole::kOther;
  uint64_t bytes = 0;
  uint64_t count = 0;
};

// `parts` come oldest first, which settles ties.
std::vector<TensorHolder> holders_from(std::span<const HeldPart> parts, CallSites& sites) {
  std::vector<TensorHolder> holders;
  for (const auto& [bytes, members] :
       group_by(parts, [](const HeldPart& part) { return part.held.path(); })) {
    std::vector<HeldPart> own;
    own.reserve(members.size());
    for (const HeldPart* part : members) own.push_back(*part);
    const auto most = [&](auto key_of) { return summed_by(own, key_of).front(); };
    const auto kind_of_part = [](const HeldPart& part) { return holder_kind(*part.held.holding); };
    TensorHolder holder{.path = sites.holder_path(own.front().held.path()).value_or(""),
                        .role = most(&HeldPart::role).role,
                        .kind = kind_of_part(most(kind_of_part)),
                        .bytes = bytes,
                        .site = sites.site(most(&HeldPart::stack).stack),
                        .type = type_in(own.front().held, sites.catalog())};
    if (!sites.censuses().cells.empty() && holder.path.starts_with(kCellResultsLead))
      holder.kind = HolderKind::kCellResults;
    for (const HeldPart& part : own) {
      holder.count += part.count;
      holder.type.merge(type_in(part.held, sites.catalog()));
    }
    holders.push_back(std::move(holder));
  }
  return holders;
}

std::optional<CensusReason> reason_of(recording::Census::Reason reason) {
  using Reason = recording::Census::Reason;
  switch (reason) {
    case Reason::kStride: return CensusReason::kStride;
    case Reason::kGrowth: return CensusReason::kGrowth;
    case Reason::kRefusal: return CensusReason::kRefusal;
    case Reason::kAsked: return CensusReason::kAsked;
  }
  return std::nullopt;
}

CensusReport census_report(const tally::Censuses::Latest& latest, uint64_t taken) {
  return {.time_ns = latest.time_ns,
          .reason = reason_of(latest.reason),
          .pause_ns = latest.pause_ns,
          .objects = latest.objects,
          .count = taken};
}

// A program's own allocator may hand out what any framework's tensors lie in.
bool is_looked_for(std::string_view allocator, uint32_t frameworks) {
  using recording::Census;
  if (allocator == "xla") return (frameworks & Census::kJax) != 0;
  return allocator == "cupy" ? (frameworks & Census::kCupy) != 0 : (frameworks & Census::kPytorch) != 0;
}

}  // namespace

// A holder that still has several of the tensors that a census saw in it gathers them. Any other has each
// in passing, and so holds about as many at one time as it was seen to.
HolderLookup::HolderLookup(std::span<const tally::TensorRef> tensors, CallSites& sites) : sites_{sites} {
  struct Counts {
    uint64_t all = 0;
    uint64_t seen = 0;
  };
  const tally::Censuses& censuses = sites.censuses();
  if (!censuses.latest) return;
  std::map<std::pair<Id, Id>, Counts> counts;
  for (const tally::LiveTensor& tensor : tensors) {
    const Id path = of(tensor).path();
    if (path == 0) continue;
    Counts& own = counts[{tensor.stack, path}];
    ++own.all;
    own.seen += tensor.life.holding != 0 ? 1 : 0;
  }
  for (const auto& [key, live] : counts) {
    uint64_t at_census = 0;
    for (const tally::Sighting& sighting : censuses.of_stack(key.first)) {
      const tally::Holding* holding = censuses.find(sighting.holding);
      if (holding != nullptr && holding->path == key.second) at_census += sighting.count;
    }
    if (live.seen < 2 && live.all > at_census + at_census / 2) outnumbered_.insert(key);
  }
}

// Of the stack's tensors that had this size, or else of all, one path must have held more than half. A
// function's variable has each tensor only in passing, so it gives way to any other holder.
Held HolderLookup::taught(Id stack, uint64_t bytes) const {
  const tally::Censuses& censuses = sites_.censuses();
  std::vector<tally::Sighting> alike;
  std::ranges::copy_if(censuses.of_stack(stack), std::back_inserter(alike),
                       [](const tally::Sighting& seen) { return seen.holding != 0; });
  const auto holding_of = [&](const tally::Sighting& seen) { return censuses.find(seen.holding); };
  const auto prefer = [&](auto is_better) {
    if (std::ranges::none_of(alike, is_better)) return false;
    std::erase_if(alike, std::not_fn(is_better));
    return true;
  };
  const bool has_same_size = prefer([&](const tally::Sighting& seen) { return has_size(seen, bytes); });
  prefer([&](const tally::Sighting& seen) {
    return seen.count > 1 ||
           (holding_of(seen)->path != 0 && (holding_of(seen)->traits & recording::Holding::kLocal) == 0);
  });
  const auto paths = group_by(alike, [&](const tally::Sighting& seen) { return holding_of(seen)->path; });
  uint64_t all_bytes = 0;
  for (const auto& path : paths) all_bytes += path.bytes;
  if (paths.empty() || paths.front().bytes <= all_bytes / 2) return {};
  const tally::Holding* holding = holding_of(*paths.front().members.front());
  if (holding->path == 0) return {};
  const bool has_one_type = std::ranges::all_of(paths.front().members, [&](const tally::Sighting* seen) {
    return holding_of(*seen)->dtype == holding->dtype && holding_of(*seen)->shape == holding->shape;
  });
  const bool varies = holding->shape && std::ranges::count(*holding->shape, -1) > 0;
  return {holding, has_one_type && (has_same_size || varies)};
}

Held HolderLookup::of(const tally::LiveTensor& tensor) {
  constexpr size_t kMaxRemembered = 65'536;
  if (const tally::Holding* own = sites_.censuses().find(tensor.life.holding))
    return own->path != 0 ? Held{own, true} : Held{};
  if (sites_.censuses().of_stack(tensor.stack).empty() || tensor.life.has(tally::Lifetime::kFreedInCall))
    return {};
  if (taught_.size() == kMaxRemembered) taught_.clear();
  const auto [entry, is_new] = taught_.try_emplace({tensor.stack, tensor.bytes});
  if (is_new) entry->second = taught(tensor.stack, tensor.bytes);
  const Held held = entry->second;
  if (held.holding == nullptr || outnumbered_.contains({tensor.stack, held.path()})) return {};
  // A temporary does not take the holder of the gradient or the result that was made beside it.
  const TensorRole role = sites_.roles.role_of(tensor.stack, tensor.life);
  if (role == TensorRole::kTemporaries && !held.has_its_type) return {};
  return role_as_held(held.holding->traits, role) == role ? held : Held{};
}

Text HolderLookup::path_of(Held held) const { return sites_.holder_path(held.path()); }

TensorType HolderLookup::type_of(std::span<const tally::LiveTensor* const> tensors) {
  Held last = of(*tensors.front());
  TensorType type = type_in(last, sites_.catalog());
  for (const tally::LiveTensor* tensor : tensors) {
    const Held held = of(*tensor);
    if (!held.has_its_type) return {};
    if (std::exchange(last, held).holding != held.holding) type.merge(type_in(held, sites_.catalog()));
  }
  return type;
}

TensorHolders holders_of(std::span<const tally::TensorRef> tensors, CallSites& sites) {
  if (!sites.censuses().latest) return std::nullopt;
  HolderLookup lookup{tensors, sites};
  using Aged = std::pair<uint64_t, HeldPart>;  // With the serial of its oldest tensor.
  std::map<std::tuple<const tally::Holding*, bool, Id, TensorRole>, Aged> groups;
  for (const tally::LiveTensor& tensor : tensors) {
    const Held held = lookup.of(tensor);
    if (held.holding == nullptr) continue;
    const HeldPart first{held, tensor.stack, sites.roles.role_of(tensor.stack, tensor.life)};
    auto& [serial, part] =
        groups.try_emplace({held.holding, held.has_its_type, first.stack, first.role}, tensor.serial, first)
            .first->second;
    serial = std::min(serial, tensor.serial);
    part.bytes += tensor.bytes;
    ++part.count;
  }
  std::map<uint64_t, HeldPart> by_age;
  for (const auto& [key, aged] : groups) by_age.insert(aged);
  std::vector<HeldPart> parts;
  parts.reserve(by_age.size());
  for (const auto& [serial, part] : by_age) parts.push_back(part);
  return holders_from(parts, sites);
}

void report_census(const tally::Cache& cache, CallSites& sites, AllocatorReport& report) {
  const tally::Censuses& censuses = sites.censuses();
  if (!censuses.latest) return;
  const tally::Censuses::Latest& latest = *censuses.latest;
  if (!is_looked_for(report.name, latest.frameworks)) return;
  CensusReport census = census_report(latest, censuses.taken);
  std::vector<HeldPart> parts;
  for (const tally::Sighting& seen : latest.sightings) {
    if (seen.allocator != cache.allocator.id) continue;
    census.live_bytes += seen.bytes;
    const tally::Holding* holding = censuses.find(seen.holding);
    if (holding == nullptr || holding->path == 0) {
      census.unheld_bytes += seen.bytes;
    } else {
      parts.push_back(
          {{holding, true}, seen.stack, sites.roles.role_of(seen.stack, *holding), seen.bytes, seen.count});
    }
  }
  report.census = census;
  report.holders = holders_from(parts, sites);
}

void report_pooled_arrays(uint32_t device, CallSites& sites, AllocatorReport& report) {
  const tally::Censuses& censuses = sites.censuses();
  if (!censuses.pooled || !censuses.pooled->devices.contains(device)) return;
  const auto& [sightings, held] = censuses.pooled->devices.at(device);
  CensusReport census = census_report(censuses.pooled->census, censuses.taken);
  uint64_t reserved_bytes = 0;
  for (const Holder& holder : holders_in(held, sites))
    reserved_bytes += cache_of(holder) == report.name ? holder.bytes : 0;
  census.reserved_bytes = reserved_bytes;
  std::vector<HeldPart> parts;
  for (const tally::Sighting& seen : sightings) {
    census.live_bytes += seen.bytes;
    const tally::Holding* holding = censuses.find(seen.holding);
    if (holding == nullptr || holding->path == 0) {
      census.unheld_bytes += seen.bytes;
    } else {
      parts.push_back({{holding, true}, 0, TensorRole::kOther, seen.bytes, seen.count});
    }
  }
  // A pool over managed memory has no blocks on the device.
  if (census.live_bytes > reserved_bytes) return;
  report.census = census;
  report.holders = holders_from(parts, sites);
}

}  // namespace gmt::reports
