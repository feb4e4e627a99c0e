#include "reports/findings/verdicts/tensor_growth.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "reports/analysis/memory/shares.h"
#include "reports/analysis/tensors/allocators.h"
#include "reports/analysis/tensors/tensor_holders.h"
#include "reports/analysis/tensors/tensor_lines.h"
#include "reports/findings/verdicts/recovery.h"
#include "reports/model/group_by.h"

namespace gmt::reports {
namespace {

using tally::LiveTensor;
using tally::TensorRef;

// Those that have a part of the pile, by the size of that part. One that has only what the last step made
// does not keep it.
std::vector<TensorHolder> keepers_of(std::span<const TensorLine> pile, std::span<const TensorHolder> all) {
  constexpr uint64_t kLeastPart = 20;
  const auto parts = group_by(pile, &TensorLine::holder);
  std::vector<TensorHolder> keepers;
  for (const auto& [bytes, lines] : parts) {
    if (bytes < parts.front().bytes / kLeastPart) break;
    const auto holder = std::ranges::find(all, lines.front()->holder, &TensorHolder::path);
    if (holder != all.end() && (holder->count > 1 || bytes == parts.front().bytes))
      keepers.push_back(*holder);
  }
  return keepers;
}

class GrowthOfCache {
 public:
  GrowthOfCache(const tally::Cache& cache, std::span<const RisingSite> all_rising, const tally::Tally& all,
                CallSites& sites)
      : cache_{cache}, all_{all}, sites_{sites} {
    for (const RisingSite& rising : all_rising) {
      if (rising.grows && rising.site.allocator == cache.allocator.id) growing_.push_back(rising);
    }
  }

  [[nodiscard]] std::optional<TensorGrowth> at_end() const {
    if (growing_.empty()) return std::nullopt;
    std::optional<TensorGrowth> growth = described(growing_, tensors_by_age(cache_.end));
    if (std::ranges::none_of(growing_, [](const RisingSite& rising) { return rising.rise.has_fallen; }))
      return growth;
    // What a shutdown released was there at the peak, unless that came earlier.
    std::optional<TensorGrowth> at_peak = described(growing_, tensors_by_age(cache_.peak));
    return at_peak && (!growth || at_peak->bytes > growth->bytes) ? at_peak : growth;
  }

  // Only growth that is a fair part of what was live explains a lack of memory.
  [[nodiscard]] std::optional<TensorGrowth> at_shortage(const tally::Snapshot& moment) const {
    std::vector<TensorRef> tensors = tensors_by_age(moment);
    const std::vector<RisingSite> growing = growing_.empty() ? sudden_growth(tensors, moment) : growing_;
    std::optional<TensorGrowth> growth = described(growing, std::move(tensors));
    if (growth && growth->bytes < moment.level.live_bytes / kFairPart) growth.reset();
    return growth;
  }

 private:
  [[nodiscard]] std::vector<TensorRef> tensors_by_age(const tally::Snapshot& moment) const {
    std::vector<TensorRef> tensors = cache_.tensors_at(moment);
    std::ranges::sort(tensors, {}, &LiveTensor::serial);
    return tensors;
  }

  // A leak can fill the GPU within one epoch of a long run. Then each survivor's life so far is an epoch.
  [[nodiscard]] std::vector<RisingSite> sudden_growth(std::span<const TensorRef> tensors,
                                                      const tally::Snapshot& moment) const {
    std::map<Id, std::vector<size_t>> by_stack;  // Places in `tensors`.
    for (size_t place = 0; place < tensors.size(); ++place) {
      const LiveTensor& tensor = tensors[place];
      if (sites_.roles.phase_of(tensor.stack, tensor.life) == Phase::kOther)
        by_stack[tensor.stack].push_back(place);
    }
    std::vector<RisingSite> found;
    for (const auto& [stack, survivors] : by_stack) {
      const uint64_t last_ns = tensors[survivors.back()].get().made_ns;
      FloorHistory floors{.epochs = {{.floor = earlier_floor_bytes(stack, last_ns)}}};
      for (size_t i = 0; i < survivors.size(); ++i) {
        const LiveTensor& survivor = tensors[survivors[i]];
        const bool is_last = i + 1 == survivors.size();
        const uint64_t made =
            (is_last ? moment.level.serial : tensors[survivors[i + 1]].get().serial) - survivor.serial;
        const uint64_t kept = is_last ? 0 : survivors[i + 1] - survivors[i];
        floors.epochs.push_back(
            {.floor = floors.end_level, .work = made, .set_up_work = 1, .ends_step = made > kept});
        floors.end_level += survivor.bytes;
      }
      const std::optional<Rise> rise = last_rise(floors);
      if (!rise || !has_enough_steps(*rise, true)) continue;
      found.push_back({.stacks = {stack},
                       .rise = *rise,
                       .count = rise->rises,
                       .kept_count = rise->rises,
                       .last_ns = last_ns});
    }
    return found;
  }

  [[nodiscard]] uint64_t earlier_floor_bytes(Id stack, uint64_t before_ns) const {
    const tally::History& history = all_.memory.history;
    const auto table = history.sites.find(tally::site_of(cache_, stack));
    if (table == history.sites.end()) return 0;
    uint64_t bytes = 0;
    for (const tally::History::Row& row : history.all_rows(table->second)) {
      if (row.epoch + 1 < history.epochs.size() && history.epochs[row.epoch + 1].end_ns < before_ns)
        bytes = std::max(bytes, row.least.bytes);
    }
    return bytes;
  }

  // Leaves those that the sites made in their rise and kept. The tensor that a larger one is replacing is not
  // kept.
  static void keep_grown(std::span<const RisingSite> growing, std::vector<TensorRef>& tensors) {
    std::map<Id, size_t> by_stack;
    std::vector<uint64_t> room;
    for (const RisingSite& rising : growing) {
      for (const Id stack : rising.stacks) by_stack[stack] = room.size();
      room.push_back(rising.kept_count);
    }
    const auto is_other = [&](const LiveTensor& tensor) {
      const auto site = by_stack.find(tensor.stack);
      if (site == by_stack.end() || room[site->second] == 0 ||
          tensor.life.has(tally::Lifetime::kFreedInCall) || tensor.made_ns < growing[site->second].first_ns)
        return true;
      --room[site->second];
      return false;
    };
    tensors.erase(tensors.begin(), std::remove_if(tensors.rbegin(), tensors.rend(), is_other).base());

    // What an unfinished step holds is the newest.
    std::ranges::transform(growing, room.begin(), &RisingSite::kept_bytes);
    std::erase_if(tensors, [&](const LiveTensor& tensor) {
      uint64_t& left_bytes = room[by_stack.at(tensor.stack)];
      if (tensor.bytes > left_bytes) return true;
      left_bytes -= tensor.bytes;
      return false;
    });
  }

  [[nodiscard]] std::optional<TensorGrowth> described(std::span<const RisingSite> growing,
                                                      std::vector<TensorRef> tensors) const {
    TensorHolders holders = holders_of(tensors, sites_);
    keep_grown(growing, tensors);
    if (tensors.empty()) return std::nullopt;
    const RisingSite& largest = growing.front();
    TensorGrowth growth{.times = UINT64_MAX,
                        .first_ns = tensors.front().get().made_ns,
                        .last_ns = tensors.back().get().made_ns,
                        .replaces = largest.replaces};
    if (largest.replaces) growth.first_ns = largest.first_ns;
    std::map<Id, uint64_t> counts;
    for (const LiveTensor& tensor : tensors) {
      growth.bytes += tensor.bytes;
      ++counts[tensor.stack];
    }
    size_t sites_in_graph = 0;
    uint64_t rate = 0;
    for (const RisingSite& rising : growing) {
      uint64_t count = 0;
      for (const Id stack : rising.stacks) count += counts[stack];
      // A site in a model's layers keeps several tensors each time.
      growth.times =
          std::min(growth.times, std::max(rising.replaces ? rising.made_in_rise : count, rising.rise.steps));
      sites_in_graph += sites_.roles.of_stack(rising.stacks.front()).records_graph ? 1 : 0;
      rate += bytes_a_minute(rising);
    }
    // The warm-up's last backward pass can lie in the rise's first epoch.
    if (const uint64_t passes = largest.backward_passes; passes + 1 >= kLeastSteps)
      growth.steps = passes + passes / std::max<uint64_t>(growth.times - 1, 1);
    growth.bytes_a_minute = known(rate);
    growth.keeps_graph = sites_in_graph > 1;
    growth.released = largest.rise.has_fallen || (largest.was_released && !growth.keeps_graph);
    growth.ledger = tensor_lines(tensors, sites_);
    if (holders) growth.holders = keepers_of(growth.ledger, *holders);
    growth.sent = sent_tensors(std::move(tensors), growth.last_ns, all_.memory.sharing, sites_);
    return growth;
  }

  const tally::Cache& cache_;
  const tally::Tally& all_;
  CallSites& sites_;
  std::vector<RisingSite> growing_;  // The largest first.
};

}  // namespace

void report_tensor_growth(std::span<const RisingSite> all_rising, const tally::Tally& all, CallSites& sites,
                          ProcessReport& process) {
  for (const tally::Cache& cache : all.caches.all) {
    AllocatorReport* report = report_of(cache, all.catalog, process);
    if (report == nullptr) continue;
    const GrowthOfCache growth{cache, all_rising, all, sites};
    report->growth = growth.at_end();
    if (const auto [refused, recovered] = standing_refusal(cache, process.exit);
        !recovered && report->refusal)
      report->refusal->cache.growth = growth.at_shortage(refused->moment);
    if (report->at_failed_call) report->at_failed_call->growth = growth.at_shortage(cache.at_failed_call);
  }
}

}  // namespace gmt::reports
