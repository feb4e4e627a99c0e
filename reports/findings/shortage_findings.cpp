// Findings about a lack of memory: what was needed, what was free, who held the rest, and what would make it
// fit.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "reports/findings/holder_words.h"
#include "reports/findings/kinds.h"
#include "reports/findings/shortage.h"
#include "reports/findings/tensor_words.h"
#include "reports/frameworks/frameworks.h"
#include "reports/model/tensor_groups.h"
#include "reports/text/names.h"
#include "reports/text/quantities.h"
#include "reports/text/tensor_text.h"

namespace gmt::reports {
namespace {

constexpr size_t kNamedHolders = 3;

std::string what_failed(const Shortage& shortage, const FailedCall& failure) {
  std::string text =
      fmt::format("{} ran out of memory{}{}{}", failure.origin.name_as_written(), how_often(failure),
                  failure.kernel ? " for " + short_name(*failure.kernel) : "", at_site(failure.origin));
  if (shortage.needed_bytes) {
    text += fmt::format(shortage.resize != nullptr ? fmt::runtime(": its local-memory pool of {} was refused")
                                                   : fmt::runtime(": it needed {}"),
                        size_text(*shortage.needed_bytes));
  }
  text += failure.free_bytes ? fmt::format(", with {} free.", size_text(*failure.free_bytes)) : ".";
  if (const Resize* resize = shortage.resize;
      resize != nullptr && resize->frame_bytes > resize->stack_limit_bytes) {
    text += fmt::format(" The driver reserves its {} B frame for {}.",
                        grouped(resize->frame_bytes.value_or(0)), resident_threads_text(*shortage.device));
  }
  return text;
}

std::string what_was_refused(const Shortage& shortage, const RefusalReport& refusal) {
  const bool is_first_forward = refusal.phase == Phase::kForward && refusal.steps == 0;
  const Count step = refusal.phase == Phase::kOther || refusal.phase == Phase::kLoading || is_first_forward
                         ? std::nullopt
                         : known(refusal.steps + (refusal.phase == Phase::kForward ? 1 : 0));
  const std::string moment = moment_text(refusal.phase, step);
  std::string text =
      fmt::format("{} ran out of memory{}{}: {} needed {}", framework_name(shortage.allocator->name),
                  at_tensor_site(refusal.origin), moment.empty() ? "" : ", " + moment,
                  one_item(shortage.allocator->name), size_text(refusal.bytes));
  const std::string capped = ", and its " + store_name(shortage.allocator->name) + " is capped";
  if (refusal.cap_bytes && shortage.cause_but_for_growth != ShortageCause::kTooLarge)
    text += fmt::format("{} at {}", capped, size_text(*refusal.cap_bytes));
  else if (shortage.cause_but_for_growth == ShortageCause::kCapped)
    text += capped;
  else if (refusal.free_bytes)
    text += fmt::format(", with {} free on the GPU", size_text(*refusal.free_bytes));
  return text + ".";
}

// "700 MiB of weights at train.py:12", without saying the failure's own line again.
std::string largest_line_text(std::span<const TensorLine> ledger, const Shortage& shortage) {
  const std::vector<TensorLine> lines = merged_for_summary(ledger);
  if (lines.empty()) return "";
  const Origin& origin = lines.front().origin;
  const bool is_same_line = origin.site && origin.site == shortage.origin().site &&
                            origin.inner_site == shortage.origin().inner_site;
  return amount_text(lines.front(), shortage.allocator->name) +
         (is_same_line ? " from that same line" : at_tensor_site(origin));
}

std::string what_fragments(const Shortage& shortage) {
  const CacheState& cache = *shortage.cache;
  return fmt::format(" Its {} had {} free, but the largest hole was {}. The segments were pinned by {}.",
                     store_name(shortage.allocator->name), size_text(shortage.idle_bytes()),
                     size_text(cache.largest_free_bytes.value_or(0)),
                     largest_line_text(cache.pinning, shortage));
}

std::string what_tensors_held(const Shortage& shortage) {
  const CacheState& cache = *shortage.cache;
  const std::string& name = shortage.allocator->name;
  if (cache.growth)
    return " " + growth_rate_text(*cache.growth, std::nullopt) + " " +
           tensor_growth_text(*cache.growth, name);
  if (cache.ledger.empty()) return "";
  const std::string whose = shortage.refusal != nullptr ? "Its " + items_name(name) : items_label(name);
  const std::string largest = largest_line_text(cache.ledger, shortage);
  const std::string total = size_text(cache.live_bytes);
  return (largest.starts_with(total)
              ? fmt::format(" {} had {}.", shortage.refusal != nullptr ? "It" : framework_name(name), largest)
              : fmt::format(" {} took {}, and the largest part was {}.", whose, total, largest)) +
         who_holds_text(telling_holders(cache), name);
}

std::string holder_text(const Holder& holder) {
  if (const Text cache = cache_of(holder))
    return fmt::format("{} in {}", size_text(holder.bytes), cache_label(*cache));
  const bool name_owner =
      holder.owner && holder.category != Category::kLocalMemory && holder.category != Category::kContext;
  return fmt::format("{} {}{}", size_text(holder.bytes), label_of(holder.category),
                     name_owner ? " of " + maker_name(holder).value_or("") : "");
}

std::string who_held(const Shortage& shortage) {
  std::vector<std::string> parts;
  for (const Holder& holder : shortage.holders) {
    if (parts.size() < kNamedHolders && holder.bytes >= shortage.holders.front().bytes / 20)
      parts.push_back(holder_text(holder));
  }
  // Where an allocator's own tensors are the trouble, they say it better.
  const bool is_inside = shortage.refusal != nullptr && shortage.cause != ShortageCause::kHeldOutside;
  const bool is_slight = shortage.own_bytes < shortage.lacking_bytes.value_or(0) / 20;
  std::string text =
      parts.empty() || is_inside || is_slight
          ? ""
          : fmt::format(" This process held {}: {}.", size_text(shortage.own_bytes), fmt::join(parts, ", "));
  if (shortage.cause == ShortageCause::kFragmentation && !shortage.cache->pinning.empty()) {
    text += what_fragments(shortage);
    text += shortage.cache->growth
                ? what_tensors_held(shortage)
                : who_holds_text(telling_holders(*shortage.cache), shortage.allocator->name);
  } else if (shortage.cache != nullptr) {
    text += what_tensors_held(shortage);
  }
  if (shortage.has_growing_kv_cache())
    text += fmt::format(" The KV cache was growing by {} a step.",
                        size_text(shortage.replay()->kv_cache_step_bytes.value_or(0)));
  if (shortage.grown) text += " " + shortage.grown->sentence;
  // They matter only if the GPU itself lacked room, and would have had it without them.
  if (shortage.lacking_bytes && shortage.others_bytes >= shortage.lacking_bytes)
    text += fmt::format(" Other processes, or managed memory, held {}.", size_text(shortage.others_bytes));
  return text;
}

// What only makes room puts off the end of a program that keeps growing.
std::optional<std::vector<Remedy>> remedies_for(const Shortage& shortage) {
  if (shortage.replay() == nullptr) return std::nullopt;
  std::vector<Remedy> remedies = shortage.replay()->remedies;
  if (shortage.cause == ShortageCause::kGrowth)
    std::erase_if(remedies, [](const Remedy& remedy) { return remedy.id != "release-holder"; });
  return remedies;
}

Detections<Advice> find_shortages(const ProcessReport& process) {
  Detections<Advice> found;
  for (const Shortage& shortage : shortages_in(process)) {
    const FailedCall* failure = shortage.failure;
    const Advice advice = advice_for(shortage);
    const bool is_unseen_by_driver = std::ranges::all_of(
        process.failed_calls, [](const FailedCall& call) { return !call.lacked_memory() || call.recovered; });
    const auto holders =
        shortage.cache != nullptr ? telling_holders(*shortage.cache) : std::vector<TensorHolder>{};
    found.push_back({(failure != nullptr ? what_failed(shortage, *failure)
                                         : what_was_refused(shortage, *shortage.refusal)) +
                         who_held(shortage),
                     failure == nullptr ? framework_name(shortage.allocator->name)
                     : failure->kernel  ? failure->kernel
                                        : failure->origin.call,
                     advice,
                     0,
                     {.site = shortage.origin().site,
                      .bytes = shortage.needed_bytes,
                      .cause = shortage.cause ? Text{name_of(*shortage.cause)} : std::nullopt,
                      .saving_bytes = advice.saving_bytes,
                      .needs = {.tensors = is_unseen_by_driver},
                      .holder = holders.empty() ? std::nullopt : Text{holders.front().path},
                      .remedies = remedies_for(shortage)}});
  }
  return found;
}

std::string how_to_fit(const Advice& advice) { return advice.text; }

constexpr auto kShortageKinds = std::to_array<FindingKind>({
    {"out-of-memory", 20, advised<find_shortages, how_to_fit>, {.is_failure = true}},
});

}  // namespace

std::span<const FindingKind> shortage_findings() { return kShortageKinds; }

}  // namespace gmt::reports
