#include "reports/findings/verdicts/growth_rule.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <span>
#include <utility>

namespace gmt::reports {
namespace {

using FloorEpoch = FloorHistory::Epoch;

// Epochs in which the floor rose for good, in order.
using RisingEpochs = std::span<const size_t>;

class FloorReading {
 public:
  // `levels` has the floor before each epoch that is read, and after the last of those.
  FloorReading(const FloorHistory& history, std::span<const uint64_t> levels)
      : history_{history}, levels_{levels}, kept_{levels.begin(), levels.end()} {
    for (size_t i = kept_.size() - 1; i > 0; --i) kept_[i - 1] = std::min(kept_[i - 1], kept_[i]);
  }

  [[nodiscard]] std::optional<Rise> read() const {
    std::vector<size_t> all;
    for (size_t epoch = 0; epoch + 1 < kept_.size(); ++epoch) {
      if (kept_[epoch + 1] > kept_[epoch]) all.push_back(epoch);
    }
    RisingEpochs rising = all;
    for (size_t before = 0; rising.size() >= 2 && std::exchange(before, rising.size()) != rising.size();)
      rising = since_last_rest(above_earlier_floors(rising));
    if (rising.size() < 2) return std::nullopt;
    // The first rise can hold the site's set-up too. If it dwarfs the later half, it is no part of the rise.
    const bool starts_with_set_up = !adds_in_later_half(rising, rising.front());
    if (has_rested(rising) || !adds_in_later_half(rising, rising.front() + 1)) return std::nullopt;
    if (starts_with_set_up && rising.size() > 2) rising = rising.subspan(1);
    return Rise{.first_epoch = rising.front(),
                .last_epoch = rising.back(),
                .amount = kept_.back() - kept_[rising.front()],
                .rises = rising.size(),
                .steps = steps_of(rising),
                .duration_ns = magnitude(difference(history_.epochs[rising.back()].end_ns,
                                                    history_.epochs[rising.front()].end_ns))};
  }

 private:
  [[nodiscard]] std::span<const FloorEpoch> epochs(size_t begin, size_t end) const {
    return std::span{history_.epochs}.subspan(begin, end - begin);
  }

  [[nodiscard]] uint64_t sum(uint64_t FloorEpoch::* part, size_t begin, size_t end) const {
    const std::span<const FloorEpoch> some = epochs(begin, end);
    return std::transform_reduce(some.begin(), some.end(), uint64_t{0}, std::plus{}, std::mem_fn(part));
  }

  // Work that runs a kernel for the first time is a warm-up or the next of a series, and no step of a loop.
  [[nodiscard]] uint64_t steps_of(RisingEpochs rising, bool counts_new_work = false) const {
    uint64_t steps = 1;
    for (size_t i = 1; i < rising.size(); ++i) {
      const std::span<const FloorEpoch> between = epochs(rising[i - 1], rising[i]);
      if (std::ranges::any_of(between, &FloorEpoch::ends_step) &&
          (counts_new_work || std::ranges::none_of(between, &FloorEpoch::runs_new_kernel)))
        ++steps;
    }
    return steps;
  }

  // Only work beyond set-up earns patience, so a loop that just fills its buffers ends with any other work.
  [[nodiscard]] uint64_t longest_rest(RisingEpochs rising) const {
    const uint64_t work = sum(&FloorEpoch::work, rising.front(), rising.back());
    const uint64_t set_up = sum(&FloorEpoch::set_up_work, rising.front(), rising.back());
    const uint64_t steps = steps_of(rising, true);
    const uint64_t gaps = (steps >= kLeastSteps ? steps : rising.size()) - 1;
    return (work + gaps - 1) / gaps + (work - std::min(work, set_up)) / kFairPart;
  }

  // To climb back to where the floor has been is no rise.
  [[nodiscard]] RisingEpochs above_earlier_floors(RisingEpochs rising) const {
    const uint64_t highest = std::ranges::max(levels_.first(rising.front() + 1));
    return {std::ranges::find_if(rising, [&](size_t epoch) { return kept_[epoch + 1] > highest; }),
            rising.end()};
  }

  [[nodiscard]] RisingEpochs since_last_rest(RisingEpochs rising) const {
    if (rising.size() < 2) return rising;
    const uint64_t longest = longest_rest(rising);
    size_t first = rising.size() - 1;
    while (first > 0 && sum(&FloorEpoch::work, rising[first - 1] + 1, rising[first]) <= longest) --first;
    return rising.subspan(first);
  }

  [[nodiscard]] bool has_rested(RisingEpochs rising) const {
    const uint64_t work_since = std::max(history_.work_since_last_made,
                                         sum(&FloorEpoch::work, rising.back() + 1, history_.epochs.size()));
    return work_since > longest_rest(rising);
  }

  // Whether the later half has its fair part of what the floor has gained since that epoch.
  [[nodiscard]] bool adds_in_later_half(RisingEpochs rising, size_t since) const {
    const uint64_t in_later_half = kept_.back() - kept_[(rising.front() + rising.back() + 1) / 2];
    return in_later_half >= (kept_.back() - kept_[since]) / kFairPart;
  }

  const FloorHistory& history_;
  std::span<const uint64_t> levels_;
  std::vector<uint64_t> kept_;  // What the floor never again fell below.
};

std::vector<uint64_t> levels_of(const FloorHistory& history) {
  std::vector<uint64_t> levels;
  levels.reserve(history.epochs.size() + 1);
  for (const FloorEpoch& epoch : history.epochs) levels.push_back(epoch.floor);
  levels.push_back(history.end_level);
  return levels;
}

// A rise can end in mid-step, when a site that frees in each step holds far more than its floor. If it has
// gone as long without a free before, this gives its history up to its lowest since the last one. The last
// epoch's frees may be those of a shutdown.
std::optional<FloorHistory> in_whole_steps(const FloorHistory& history, size_t epochs) {
  std::optional<size_t> last_free;
  size_t longest_gap = 0;
  for (size_t epoch = 0; epoch + 1 < epochs; ++epoch) {
    if (!history.epochs[epoch].frees) continue;
    longest_gap = std::max(longest_gap, epoch - last_free.value_or(epoch));
    last_free = epoch;
  }
  if (!last_free || longest_gap == 0 || epochs - 1 - *last_free > longest_gap + 1) return std::nullopt;
  const std::vector<uint64_t> levels = levels_of(history);
  size_t lowest = *last_free;
  for (size_t at = lowest; at <= epochs; ++at) lowest = levels[at] <= levels[lowest] ? at : lowest;
  if (lowest == epochs) return std::nullopt;
  const std::span<const FloorEpoch> kept = std::span{history.epochs}.first(lowest);
  return FloorHistory{.epochs = {kept.begin(), kept.end()}, .end_level = levels[lowest]};
}

std::optional<Rise> rise_in(const FloorHistory& history) {
  const std::vector<uint64_t> levels = levels_of(history);
  const std::optional<Rise> whole = FloorReading{history, levels}.read();
  const auto highest = std::max_element(levels.rbegin(), levels.rend());
  if (whole || highest == levels.rbegin()) return whole;

  std::optional<Rise> fallen = FloorReading{history, {levels.begin(), highest.base()}}.read();
  if (fallen) fallen->has_fallen = true;
  return fallen;
}

}  // namespace

std::optional<Rise> last_rise(const FloorHistory& history) {
  const std::optional<Rise> seen = rise_in(history);
  if (!seen) return seen;
  const std::optional<FloorHistory> finished =
      in_whole_steps(history, seen->has_fallen ? seen->last_epoch + 1 : history.epochs.size());
  if (!finished) return seen;
  std::optional<Rise> rise = FloorReading{*finished, levels_of(*finished)}.read();
  if (!rise) return rise;
  // The amount of an unfinished step proves nothing, but once the others have risen it counts as a step.
  rise->steps = std::max(rise->steps, seen->steps);
  rise->unfinished_epoch = seen->last_epoch;
  rise->has_fallen = seen->has_fallen;
  return rise;
}

bool growth_matters(uint64_t bytes, uint64_t duration_ns, Count room_bytes) {
  if (bytes >= kNotableGrowthBytes) return true;
  return bytes > 0 && duration_ns >= kLastingNs && room_bytes &&
         *room_bytes / bytes < kHorizonNs / duration_ns;
}

}  // namespace gmt::reports
