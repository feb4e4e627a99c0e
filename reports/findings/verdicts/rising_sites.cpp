#include "reports/findings/verdicts/rising_sites.h"

#include <algorithm>
#include <map>
#include <set>

#include "reports/analysis/tensors/cache_blocks.h"
#include "reports/frameworks/frameworks.h"
#include "reports/model/tensor_groups.h"

namespace gmt::reports {
namespace {

using recording::Resource;
using tally::History;

// One pass over a model's layers makes at most this many tensors at one site, for each of the model's
// weights.
constexpr uint64_t kTensorsForEachWeight = 4;

History::Level most_of(const History::Table& table) {
  History::Level most;
  for (const History::Row& row : table.rows)
    most = {std::max(most.count, row.most.count), std::max(most.bytes, row.most.bytes)};
  return most;
}

uint64_t made_in(const History::Table& table, size_t first_epoch, size_t last_epoch) {
  uint64_t made = 0;
  for (const History::Row& row : table.rows)
    made += row.epoch >= first_epoch && row.epoch <= last_epoch ? row.made : 0;
  return made;
}

// At the pace of the steps after the first, which also made the state that they replace.
uint64_t most_kept_bytes(const RisingSite& rising, const History::Table& table,
                         std::span<const History::Row> rows, uint64_t last_floor_bytes) {
  const size_t last = rising.rise.last_epoch;
  size_t second_step = rising.rise.first_epoch + 1;
  while (second_step <= last && rows[second_step - 1].freed == 0) ++second_step;
  uint64_t floor_bytes = last_floor_bytes;
  for (size_t i = second_step; i <= last; ++i) floor_bytes = std::min(floor_bytes, rows[i].least.bytes);
  const uint64_t made = made_in(table, second_step, last);
  if (made == 0 || floor_bytes == last_floor_bytes) return UINT64_MAX;
  const uint64_t each_bytes = (last_floor_bytes - floor_bytes) / made;
  return (each_bytes + each_bytes / kFairPart + 1) * rising.made_in_rise;
}

// What all of a process's tensors did, which tells the steps of a loop from the layers of one pass.
struct TensorActivity {
  struct Epoch {
    bool has_freed = false;
    bool has_left_model = false;
    uint32_t phases = 0;             // A bit for each that made a tensor.
    uint64_t most_made_forward = 0;  // By one site of a forward pass, from this epoch on.
  };
  std::array<Epoch, History::kMaxEpochs> epochs{};
  uint64_t weights = 0;
  std::set<Id> freers_of_weights;

  void add(const History::Table& table, const StackRole& role, Roles& roles) {
    uint64_t made = 0;
    size_t epoch = epochs.size();
    for (auto row = table.rows.rbegin(); epoch-- > 0;) {
      Epoch& own = epochs.at(epoch);
      if (row != table.rows.rend() && row->epoch == epoch) {
        own.has_freed |= row->freed > 0;
        own.has_left_model |=
            (row->made > 0 && !role.scope) || (row->stack != 0 && !roles.of_stack(row->stack).scope);
        own.phases |= row->made > 0 ? bit_of(role.phase) : 0;
        made += (row++)->made;
      }
      if (role.phase == Phase::kForward) own.most_made_forward = std::max(own.most_made_forward, made);
    }
    if (role.role != TensorRole::kWeights) return;
    weights += most_of(table).count;
    if (table.now.count == 0) freers_of_weights.insert(table.rows.back().stack);
  }
};

class SiteJudge {
 public:
  SiteJudge(const tally::Tally& all, CallSites& sites, Count until_ns)
      : all_{all}, history_{all.memory.history}, sites_{sites}, until_ns_{until_ns.value_or(UINT64_MAX)} {
    const auto is_before = [&](const History::Epoch& epoch) { return epoch.end_ns < until_ns_; };
    epochs_ = std::max<size_t>(static_cast<size_t>(std::ranges::count_if(history_.epochs, is_before)), 1);
    for (const auto& [site, table] : history_.sites) {
      if (site.allocator != 0) tensors_.add(table, role_at(site), sites.roles);
    }
  }

  [[nodiscard]] std::optional<RisingSite> judge(const History::Site& site, const History::Table& table,
                                                std::vector<Id> stacks) {
    const std::vector<History::Row> rows = history_.all_rows(table);
    const bool is_in_pass = role_at(site).phase != Phase::kOther;
    const History::Level most = most_of(table);
    // A model replaces its own cache of keys and values with ever larger tensors, so in a pass only their
    // number counts.
    const auto unit = is_in_pass || most.bytes == 0 ? &History::Level::count : &History::Level::bytes;
    const History::Level end = epochs_ < rows.size() ? rows[epochs_].least : history_.at_end_of_work(table);
    const std::optional<Rise> rise = last_rise(floors_of(site, table, rows, unit, end));
    if (!rise || (site.allocator == 0 && is_block_of_seen_cache(all_, site, sites_))) return std::nullopt;

    RisingSite rising{
        .site = site, .stacks = std::move(stacks), .rise = *rise, .most = most, .end = table.now};
    const History::Level before = rows[rise->first_epoch].least;
    History::Level after = rise->last_epoch + 1 < epochs_ ? rows[rise->last_epoch + 1].least : end;
    const size_t latest_epoch = std::max(rise->last_epoch, rise->unfinished_epoch.value_or(0));
    // A step can be longer than an epoch.
    for (size_t i = rise->last_epoch + 2; i < (rise->has_fallen ? latest_epoch + 1 : epochs_); ++i)
      after = std::ranges::min({after, rows[i].least}, {}, unit);
    rising.replaces = after.count < before.count + (rise->rises + 1) / 2;
    // The last of them may be live beside the one that it replaces.
    if (rising.replaces)
      after = std::ranges::min({after, rows[rise->last_epoch].least}, {}, &History::Level::count);
    rising.bytes = after.bytes - std::min(after.bytes, before.bytes);
    // The first buffers that are replaced are no growth themselves.
    if (rising.replaces && site.allocator == 0) {
      const auto full =
          std::ranges::find_if(rows, [&](const History::Row& row) { return row.least.count >= after.count; });
      if (full != rows.end())
        rising.bytes = std::min(rising.bytes, after.bytes - std::min(after.bytes, full->least.bytes));
    }
    rising.count = after.count - std::min(after.count, before.count);
    if (rising.replaces) rising.kept_count = std::max<uint64_t>(after.count, 1);
    for (size_t i = rise->first_epoch; i < latest_epoch; ++i)
      rising.backward_passes += history_.epochs[i].backward_passes;
    rising.made = made_in(table, 0, History::kMaxEpochs);
    rising.made_in_rise = made_in(table, rise->first_epoch, latest_epoch);
    if (rise->unfinished_epoch && !rising.replaces)
      rising.kept_bytes = most_kept_bytes(rising, table, rows, after.bytes);
    const uint64_t begin_ns = rise->first_epoch == 0 ? 0 : history_.epochs[rise->first_epoch - 1].end_ns;
    rising.first_ns = std::max(table.first_made_ns, begin_ns);
    rising.last_ns =
        std::max(rising.first_ns, std::min(table.last_made_ns, history_.epochs[rise->last_epoch].end_ns));
    if (site.allocator != 0) {
      judge_tensors(rising, table, is_in_pass);
    } else {
      judge_resource(rising);
    }
    return rising;
  }

 private:
  StackRole role_at(const History::Site& site) {
    const bool has_roles =
        site.allocator != 0 && !all_.caches.all.at(site.allocator - 1).allocator.sub_allocates;
    return has_roles ? sites_.roles.of_stack(site.stack) : StackRole{};
  }

  // A pass rises from layer to layer, so there a step ends only where something shows the next pass to be
  // near.
  [[nodiscard]] bool ends_step(const StackRole& role, bool has_tensors, size_t epoch,
                               size_t first_epoch) const {
    const History::Epoch& work = history_.epochs[epoch];
    const TensorActivity::Epoch& activity = tensors_.epochs.at(epoch);
    if (work.launches == 0 && !(has_tensors && activity.has_freed)) return false;
    if (role.phase == Phase::kOther) return true;
    const bool has_run_again =
        role.phase == Phase::kForward && tensors_.weights > 0 &&
        tensors_.epochs.at(first_epoch).most_made_forward > kTensorsForEachWeight * tensors_.weights;
    // One pass keeps all that it saves for backward, also over layers that share their weights or take a new
    // mask.
    if (role.records_graph) return work.backward_passes > 0 || (has_run_again && activity.has_left_model);
    return has_run_again || (activity.phases & ~bit_of(role.phase)) != 0;
  }

  FloorHistory floors_of(const History::Site& site, const History::Table& table,
                         const std::vector<History::Row>& rows, uint64_t History::Level::* unit,
                         History::Level end) {
    const bool has_tensors = site.allocator != 0;
    const StackRole role = role_at(site);
    FloorHistory floors{.end_level = end.*unit};
    floors.epochs.reserve(epochs_);
    uint64_t work = 0;
    for (size_t i = 0; i < epochs_; ++i) {
      const History::Epoch& epoch = history_.epochs[i];
      work += epoch.work();
      floors.epochs.push_back({.floor = rows[i].least.*unit,
                               .work = epoch.work(),
                               .set_up_work = rows[i].made * (has_tensors ? 2 : 1),
                               .ends_step = ends_step(role, has_tensors, i, table.rows.front().epoch),
                               .runs_new_kernel = epoch.first_launches > 0,
                               .end_ns = epoch.end_ns,
                               .frees = rows[i].freed > 0});
    }
    floors.work_since_last_made = work - std::min(work, table.last_made_work);
    return floors;
  }

  // Whether another site, once the rise had ended, made room for much of it, as torch.cat does.
  [[nodiscard]] bool was_gathered(const RisingSite& rising) const {
    return std::ranges::any_of(history_.sites, [&](const auto& entry) {
      const auto& [site, table] = entry;
      return site.allocator == rising.site.allocator && table.first_made_ns >= rising.last_ns &&
             site != rising.site && most_of(table).bytes >= rising.bytes / 2;
    });
  }

  void judge_tensors(RisingSite& rising, const History::Table& table, bool is_in_pass) const {
    // The interpreter frees with no stack at its exit, and the end of `main` frees the model too.
    const bool was_freed_on_purpose = table.now.count == 0 && table.rows.back().stack != 0 &&
                                      !tensors_.freers_of_weights.contains(table.rows.back().stack);
    rising.was_released = rising.rise.has_fallen || was_freed_on_purpose;
    rising.grows = has_enough_steps(rising.rise, rising.rise.has_fallen || rising.replaces) ||
                   (!is_in_pass && rising.rise.is_slow_and_steady());
    // A model's cache of keys and values is meant to grow with each token.
    if (rising.replaces && sites_.roles.taught_role(rising.site.stack) == TensorRole::kKvCache)
      rising.grows = false;
    const bool was_freed = rising.rise.has_fallen || (table.now.count == 0 && table.rows.back().stack != 0);
    if (rising.grows && was_freed && until_ns_ == UINT64_MAX && was_gathered(rising)) rising.grows = false;
  }

  void judge_resource(RisingSite& rising) {
    note_blocks(rising);
    const CallSites::Maker maker = sites_.maker(rising.stacks.front());
    const bool ran_out = until_ns_ != UINT64_MAX && !rising.rise.has_fallen;
    rising.was_released = !ran_out && 2 * rising.end.count < rising.most.count;
    const bool has_steps = has_enough_steps(rising.rise, rising.was_released || rising.replaces);
    if (rising.site.resource == Resource::kModule) {
      rising.grows = has_steps && !loads_a_fixed_list(rising.stacks.front(), maker.owner.value_or(""));
    } else if (is_frameworks_cache(rising.site.resource, maker)) {
      // A cache takes many steps to fill.
      rising.grows = rising.rise.is_slow_and_steady() || (has_steps && ran_out);
    } else {
      rising.grows = has_steps || rising.rise.is_slow_and_steady();
    }
  }

  // NVIDIA's libraries load their own code at its first use, and a tuner tries each of its configurations.
  [[nodiscard]] bool loads_a_fixed_list(Id stack, const std::string& owner) const {
    if (owner.starts_with("libcu") || owner.starts_with("libnccl")) return true;
    return stack != 0 &&
           std::ranges::any_of(all_.catalog.stacks.at(stack).python_frames, [&](const auto& frame) {
             return all_.catalog.text(frame.file).value_or("").ends_with("/autotuner.py");
           });
  }

  void note_blocks(RisingSite& rising) const {
    const auto device = all_.memory.devices.find(rising.site.device);
    if (device == all_.memory.devices.end()) return;
    uint64_t most_bytes = 0;
    for (const tally::Balance& balance : {device->second.ledger.at_peak(), device->second.ledger.now()}) {
      uint64_t held_bytes = 0;
      for (const auto& [cause, amount] : balance) {
        if (tally::site_of(rising.site.resource, rising.site.device, cause) != rising.site) continue;
        held_bytes += amount.held_bytes;
        if (std::exchange(most_bytes, std::max(most_bytes, amount.held_bytes)) < amount.held_bytes)
          rising.stacks = {cause.stack};
      }
      rising.held_bytes = std::max(rising.held_bytes, held_bytes);
    }
    if (rising.most.bytes == 0) rising.bytes = rising.held_bytes / rising.most.count * rising.count;
  }

  const tally::Tally& all_;
  const History& history_;
  CallSites& sites_;
  uint64_t until_ns_;
  size_t epochs_ = 0;  // Those that are judged.
  TensorActivity tensors_;
};

// Stacks that differ only in a number in their label, such as "request 17", are one site.
struct LabelledSite {
  History::Site site;
  std::vector<Id> stacks;
  History::Table table;

  void add(const History::Site& part, const History::Table& own, const History& history) {
    const auto add_to = [](History::Level& sum, History::Level level) {
      sum = {sum.count + level.count, sum.bytes + level.bytes};
    };
    if (stacks.empty() || own.first_made_ns < table.first_made_ns) {
      site = part;
      table.first_made_ns = own.first_made_ns;
    }
    stacks.insert(site == part ? stacks.begin() : stacks.end(), part.stack);
    table.rows.resize(history.epochs.size());
    for (const History::Row& row : history.all_rows(own)) {
      History::Row& sum = table.rows[row.epoch];
      sum = {row.epoch, sum.made + row.made,          sum.freed + row.freed, sum.least,
             sum.most,  sum.end_bytes + row.end_bytes};
      add_to(sum.least, row.least);
      add_to(sum.most, row.most);
    }
    add_to(table.now, own.now);
    add_to(table.at_tick, history.at_end_of_work(own));
    table.tick = history.ticks;
    table.last_made_ns = std::max(table.last_made_ns, own.last_made_ns);
    table.last_made_work = std::max(table.last_made_work, own.last_made_work);
  }
};

// Empty for a stack without a label.
std::string labelled_key(const History::Site& site, const Catalog& catalog) {
  if (site.stack == 0 || catalog.stacks.at(site.stack).label == 0) return {};
  const recording::Stack& stack = catalog.stacks.at(site.stack);
  std::string key = label_pattern(catalog.texts.at(stack.label).text);
  recording::Encoder{key}.put(site.allocator, stack.frames, stack.python_frames);
  return key;
}

Count room_on(const tally::Tally& all, uint32_t ordinal) {
  const auto facts = all.catalog.devices.find(ordinal);
  const auto device = all.memory.devices.find(ordinal);
  if (facts == all.catalog.devices.end() || device == all.memory.devices.end()) return std::nullopt;
  const uint64_t total_bytes = facts->second.total_bytes;
  return total_bytes - std::min(total_bytes, device->second.ledger.total().held_bytes);
}

// The sites of one allocator matter together or not at all, and so do those of one owner and one kind.
void keep_what_matters(std::vector<RisingSite>& all_rising, const tally::Tally& all, CallSites& sites) {
  std::map<std::tuple<Id, Resource, uint32_t, Text>, std::vector<RisingSite*>> groups;
  for (RisingSite& rising : all_rising) {
    const Text owner = rising.site.allocator != 0 ? std::nullopt : sites.owner(rising.stacks.front());
    if (rising.grows)
      groups[{rising.site.allocator, rising.site.resource, rising.site.device, owner}].push_back(&rising);
  }
  for (const auto& [key, group] : groups) {
    uint64_t bytes = 0;
    for (const RisingSite* rising : group) bytes += rising->bytes;
    const RisingSite& largest = *group.front();
    if (growth_matters(bytes, largest.rise.duration_ns, room_on(all, largest.site.device))) continue;
    for (RisingSite* rising : group) {
      rising->grows = rising->site.allocator == 0 && rising->count >= kMany &&
                      !is_frameworks_cache(rising->site.resource, sites.maker(rising->stacks.front()));
    }
  }
}

// What a library makes for one object, such as a communicator, grows together, however small each part is.
void add_parts_of_libraries(std::vector<RisingSite>& all_rising, const CallSites& sites) {
  const auto library_of = [&](const RisingSite& rising) -> Text {
    const CallSites::Maker maker = sites.maker(rising.stacks.front());
    const bool can_be_part = rising.site.allocator == 0 && rising.site.resource != Resource::kModule &&
                             rising.rise.steps >= kLeastSteps &&
                             !is_frameworks_cache(rising.site.resource, maker);
    return can_be_part && is_shared_library(maker.owner) ? maker.owner : std::nullopt;
  };
  std::set<Text> growing;
  for (const RisingSite& rising : all_rising)
    growing.insert(rising.grows ? library_of(rising) : std::nullopt);
  growing.erase(std::nullopt);
  for (RisingSite& rising : all_rising)
    rising.grows |= !growing.empty() && growing.contains(library_of(rising));
}

}  // namespace

std::vector<RisingSite> rising_sites(const tally::Tally& all, CallSites& sites, Count until_ns) {
  SiteJudge judge{all, sites, until_ns};
  std::vector<RisingSite> found;
  const auto add = [&](const History::Site& site, const History::Table& table, std::vector<Id> stacks) {
    std::optional<RisingSite> rising = judge.judge(site, table, std::move(stacks));
    if (rising) found.push_back(std::move(*rising));
  };
  std::map<std::string, LabelledSite> labelled;
  for (const auto& [site, table] : all.memory.history.sites) {
    if (std::string key = labelled_key(site, all.catalog); !key.empty()) {
      labelled[std::move(key)].add(site, table, all.memory.history);
    } else if (table.rows.size() > 1) {
      add(site, table, {site.stack});
    }
  }
  for (auto& [key, each] : labelled) add(each.site, each.table, std::move(each.stacks));
  // Ties go by time, since a stack's id depends on the size cap.
  std::ranges::sort(found, {}, [](const RisingSite& each) {
    return std::tuple{~each.bytes, ~each.count, each.first_ns, each.last_ns, each.site};
  });
  keep_what_matters(found, all, sites);
  add_parts_of_libraries(found, sites);
  return found;
}

uint64_t bytes_a_minute(const RisingSite& rising) {
  constexpr double kMinuteNs = 60e9;
  // From the first rise to the last there is one gap fewer than there are rises.
  const auto rises = static_cast<double>(std::max(rising.count, rising.rise.rises));
  const double span_ns = static_cast<double>(rising.last_ns - rising.first_ns + 1) * rises / (rises - 1);
  return static_cast<uint64_t>(std::min(static_cast<double>(rising.bytes) * kMinuteNs / span_ns, 1e18));
}

}  // namespace gmt::reports
