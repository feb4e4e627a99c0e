// What would make a refused request fit. The tests in tests/gpu/findings follow the advice on a GPU.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "reports/findings/holder_words.h"
#include "reports/findings/shortage.h"
#include "reports/findings/tensor_words.h"
#include "reports/frameworks/frameworks.h"
#include "reports/frameworks/settings.h"
#include "reports/model/tensor_groups.h"
#include "reports/text/quantities.h"
#include "reports/text/tensor_text.h"

namespace gmt::reports {
namespace {

// Without its full stop.
std::string how_to_ask_for_less(const Shortage& shortage) {
  const Resize* resize = shortage.resize;
  const char* shrink = resize == nullptr ? "Ask for less"
                       : resize->kernel  ? "Shrink the frame"
                                         : "Set a lower limit";
  if (!shortage.lacking_bytes) return fmt::format("{}, or free memory first", shrink);
  const uint64_t lacking = *shortage.lacking_bytes;
  const uint64_t threads = resize != nullptr ? resize->resident_threads.value_or(0) : 0;
  if (lacking >= shortage.needed_bytes) return fmt::format("Free {} before this call", size_text(lacking));
  std::string advice =
      threads > 0 ? fmt::format("{} by at least {} B", shrink, grouped((lacking + threads - 1) / threads))
                  : fmt::format("Ask for {} less", size_text(lacking));
  if (shortage.device == nullptr || shortage.needed_bytes >= shortage.device->total_bytes) return advice;
  return advice + fmt::format(", or free {} before this call", size_text(lacking));
}

// Of the pool that a holder is, what kernels added to it.
uint64_t grown_pool_bytes(const Shortage& shortage, const Holder& pool) {
  for (const Resize& resize : shortage.device->local_memory) {
    if (resize.kernel && !resize.failed && resize.stack_limit_bytes > resize.previous_stack_limit_bytes)
      return pool.bytes - std::min(pool.bytes, resize.before_bytes.value_or(pool.bytes));
  }
  return 0;
}

// Empty if we know no way. It goes on from a colon.
Advice how_to_free(const Shortage& shortage, const Holder& holder) {
  if (holder.category == Category::kLocalMemory && shortage.resize == nullptr) {
    const uint64_t grown = grown_pool_bytes(shortage, holder);
    if (grown == 0 || grown < shortage.lacking_bytes) return {};
    return {
        fmt::format(
            "kernels grew the local-memory pool by {}, and `gpumemtrace run --reclaim-local-memory` gives "
            "it back, as does cudaDeviceSetLimit(cudaLimitStackSize, 1024) after their last launch",
            size_text(grown)),
        grown};
  }
  if (shortage.is_of_cache(holder) && shortage.allocator->sub_allocation) {
    if (shortage.refusal != nullptr || shortage.idle_bytes() < shortage.lacking_bytes) return {};
    const std::string how =
        advice_about(shortage.allocator->name, &Allocator::how_to_shrink, *shortage.process);
    return {fmt::format("{} of {} was free, so shrink it{}", size_text(shortage.idle_bytes()),
                        cache_label(shortage.allocator->name), how.empty() ? "" : " with " + how)};
  }
  if (shortage.is_of_cache(holder)) {
    const uint64_t releasable = shortage.cache->releasable_bytes.value_or(0);
    if (shortage.refusal != nullptr || releasable == 0 || releasable < shortage.lacking_bytes) return {};
    return {fmt::format("torch.cuda.empty_cache() frees {}", size_text(releasable)), releasable};
  }
  const Allocator* allocator =
      holder.category == Category::kAllocations ? caching_allocator(holder) : nullptr;
  // An allocator gives back what it can before it fails.
  if (allocator == nullptr || holder.owner == shortage.origin().owner) return {};
  return {fmt::format("shrink {} with {}", cache_label(allocator->id),
                      advice_about(allocator->id, &Allocator::how_to_shrink, *shortage.process))};
}

// Empty unless the request is more than all that is live, so that releasing things cannot be the cure.
std::string how_to_shrink_request(const Shortage& shortage, const RefusalReport& refusal) {
  if (refusal.bytes <= refusal.cache.live_bytes) return "";
  return fmt::format(
      "This one {} is larger than all the others together. Do this line's work in parts, or in a form that "
      "needs no such intermediate result.",
      item_name(shortage.allocator->name));
}

// A cap is also how people imitate a smaller card.
std::string or_within_cap(const std::string& less) {
  return less.empty() ? "" : " Or stay under the cap. " + less;
}

std::string how_to_need_less(const Shortage& shortage, const RefusalReport& refusal) {
  using enum TensorRole;
  std::array<uint64_t, kTensorRoles> sums{};
  const auto sum_of = [&](TensorRole role) -> uint64_t& { return sums.at(static_cast<size_t>(role)); };
  for (const TensorLine& line : refusal.cache.ledger) sum_of(line.role) += line.bytes;
  const bool is_in_pass = refusal.phase == Phase::kForward || refusal.phase == Phase::kBackward;
  // Backward can be refused a gradient as large as the weights, so only a forward pass's request counts as
  // batch.
  const uint64_t batch = is_in_pass ? sum_of(kActivations) + sum_of(kTemporaries) : 0;
  const uint64_t model = sum_of(kWeights) + sum_of(kGradients) + sum_of(kOptimizer);
  const uint64_t lacking = shortage.lacking_bytes.value_or(0);
  if (batch + (refusal.phase == Phase::kForward ? refusal.bytes : 0) >=
          std::max(refusal.cache.live_bytes / 4, lacking) &&
      is_in_pass) {
    const bool saves_much = sum_of(kActivations) >= std::max(refusal.bytes, lacking);
    return fmt::format(
        "Use a smaller batch: the {} of activations and temporaries, and this tensor, shrink with it.{}{}",
        size_text(batch),
        saves_much ? " Or recompute activations in backward, with gradient checkpointing." : "",
        saves_much && refusal.steps == 0
            ? " If no backward pass is to follow, run this under torch.no_grad()."
            : "");
  }
  if (refusal.phase == Phase::kOptimizer &&
      refusal.origin.inner_site.value_or(Site{}).function().find("_multi_tensor_") != std::string::npos)
    return "The optimizer works on copies of all parameters at once. Make it with fused=True or "
           "foreach=False.";
  if (refusal.phase == Phase::kOptimizer || sum_of(kOptimizer) > refusal.cache.live_bytes / 3) {
    return fmt::format(
        "Use an optimizer with less state. Adam keeps two values for each parameter, and plain SGD none; the "
        "state had reached {}.",
        size_text(sum_of(kOptimizer)));
  }
  if (refusal.phase == Phase::kLoading || (model >= refusal.cache.live_bytes / 2 && model > 0))
    return "The model itself is too large. If it is in float32, make it in bfloat16, which halves it.";
  return shortage.cause == ShortageCause::kCapped ? how_to_shrink_request(shortage, refusal)
                                                  : how_to_ask_for_less(shortage) + ".";
}

std::string how_to_defragment(const Shortage& shortage, const RefusalReport& refusal) {
  const ReplayReport* replay = shortage.replay();
  const bool is_expanding_enough =
      replay != nullptr && std::ranges::any_of(replay->remedies, [](const Remedy& remedy) {
        return remedy.id == "expandable-segments" && remedy.fits == true;
      });
  if (is_expanding_enough) {
    return fmt::format(
        "Set {}, which makes the {} of holes usable. With it, a replay gets past this request.",
        expandable_setting(*shortage.process), size_text(shortage.idle_bytes()));
  }
  if (replay != nullptr && replay->fits_unfragmented && refusal.cache.largest_free_bytes < refusal.bytes)
    return "The holes belong to several streams or graphs. Do work that need not overlap on one stream.";
  if (refusal.cache.largest_free_bytes >= refusal.bytes)
    return "A hole was large enough, but it belongs to another stream or graph. Do work that need not "
           "overlap on one stream.";
  if (shortage.allocator->expandable == true) return "";
  return fmt::format("Set {}, which makes the {} of holes usable.", expandable_setting(*shortage.process),
                     size_text(shortage.idle_bytes()));
}

// PyTorch weighs the segment that it would take for a tensor: whole pages, or 20 MiB for a small one.
std::string how_to_raise_cap(const Shortage& shortage, const RefusalReport& refusal) {
  const uint64_t bytes = rounded_up(refusal.cache.reserved_bytes, kMiB) +
                         std::max(rounded_up(refusal.bytes, kPageBytes), 20 * kMiB);
  constexpr double kSteps = 1000;
  const uint64_t total_bytes = shortage.device->total_bytes.value_or(0);
  const double fraction = std::min(1.0, std::floor(share_of(bytes, total_bytes) * kSteps + 1) / kSteps);
  const std::string fits = fmt::format("This tensor fits under {}", size_text(bytes));
  const ProcessReport& process = *shortage.process;
  if (refusal.cap_bytes && is_cap_from_settings(process, *refusal.cap_bytes, total_bytes)) {
    return fmt::format("Raise the cap with {}. {}, and later ones may need more.",
                       fraction_setting(process, fraction), fits);
  }
  if (is_vllm(process)) {
    return fmt::format(
        "vLLM caps PyTorch's cache at what its KV cache leaves free, so lower --gpu-memory-utilization. {}, "
        "and later ones may need more.",
        fits);
  }
  return fmt::format(
      "Raise the cap that torch.cuda.set_per_process_memory_fraction() sets. {}{}, and later ones may need "
      "more.",
      fits, total_bytes > 0 && fraction < 1 ? fmt::format(", a fraction of {}", fraction) : "");
}

// More room is the one remedy that is known to work for its holes too.
std::string how_to_enlarge_pool(const Shortage& shortage, const RefusalReport& refusal) {
  const uint64_t bytes = refusal.cache.reserved_bytes + shortage.pool_growth_bytes();
  const std::string& name = shortage.allocator->name;
  if (!shortage.could_pool_grow()) {
    return fmt::format(
        "The GPU has no room for a larger pool. Make this {} before those that lie between the holes, or "
        "free those first.",
        item_name(name));
  }
  return fmt::format("{}. This {} needs a pool of {} or more, and later ones may need more.",
                     advice_about(name, &Allocator::how_to_enlarge, *shortage.process), item_name(name),
                     size_text(rounded_up(bytes, kMiB)));
}

// Empty unless what is held by accident would have made room, or a model's cache takes most of what its
// weights leave.
std::string how_to_hold_less(const Shortage& shortage) {
  if (shortage.cache == nullptr || !shortage.needed_bytes) return "";
  const CacheState& cache = *shortage.cache;
  std::vector<TensorHolder> accidents;
  std::ranges::copy_if(listed(cache.holders), std::back_inserter(accidents), holds_by_accident);
  const std::vector<TensorHolder> kinds = summed_by(accidents, &TensorHolder::kind);
  if (!kinds.empty() && kinds.front().bytes >= std::max(*shortage.needed_bytes, cache.live_bytes / 10))
    return how_to_let_go(kinds.front(), shortage.allocator->name);

  uint64_t kv_bytes = 0;
  uint64_t other_bytes = 0;
  for (const TensorLine& line : cache.ledger) {
    if (line.role != TensorRole::kWeights)
      (line.role == TensorRole::kKvCache ? kv_bytes : other_bytes) += line.bytes;
  }
  if (!shortage.has_growing_kv_cache() &&
      kv_bytes <= std::max({other_bytes, *shortage.needed_bytes, cache.live_bytes / 10}))
    return "";
  return fmt::format(
      "The KV cache had reached {}, and takes more for each sequence and each token. Generate for fewer "
      "sequences at once, or fewer tokens.",
      size_text(kv_bytes));
}

}  // namespace

Advice advice_for(const Shortage& shortage) {
  const RefusalReport* refusal = shortage.refusal;
  const bool has_growth = shortage.cache != nullptr && shortage.cache->growth;
  const std::string stop =
      has_growth ? how_to_stop_growth(*shortage.cache->growth, shortage.allocator->name) : "";
  const bool is_of_pool = shortage.cause_but_for_growth == ShortageCause::kFragmentation ||
                          shortage.cause_but_for_growth == ShortageCause::kCapped;
  if (is_of_pool && shortage.allocator->sub_allocation) {
    // With no roles, a model that is too large grows just as a leak does.
    const std::string enlarge = how_to_enlarge_pool(shortage, *refusal);
    if (has_growth) return {stop + " Or, if all of them are needed: " + enlarge};
    const bool is_capped = shortage.cause == ShortageCause::kCapped;
    return {enlarge + or_within_cap(is_capped ? how_to_shrink_request(shortage, *refusal) : "")};
  }
  if (has_growth) return {stop};
  if (shortage.grown) return {shortage.grown->advice};
  if (is_of_pool || shortage.cause == ShortageCause::kTooLarge || shortage.has_growing_kv_cache()) {
    if (std::string less = how_to_hold_less(shortage); !less.empty()) return {std::move(less)};
  }
  if (shortage.cause == ShortageCause::kFragmentation) return {how_to_defragment(shortage, *refusal)};
  if (shortage.cause == ShortageCause::kCapped)
    return {how_to_raise_cap(shortage, *refusal) + or_within_cap(how_to_need_less(shortage, *refusal))};
  if (shortage.cause == ShortageCause::kTooLarge && refusal != nullptr)
    return {how_to_need_less(shortage, *refusal)};
  const std::string less = how_to_ask_for_less(shortage);
  if (shortage.cause == ShortageCause::kOtherProcess) {
    return {less + ": wait for the other processes, which nvidia-smi lists, or use another GPU."};
  }
  if (!shortage.lacking_bytes && shortage.outsider == nullptr) return {less + "."};
  for (const Holder& holder : shortage.holders) {
    if (shortage.outsider != nullptr ? &holder != shortage.outsider : holder.bytes < shortage.lacking_bytes)
      continue;
    if (const Advice way = how_to_free(shortage, holder); !way.text.empty())
      return {fmt::format("{}: {}.", less, way.text), way.saving_bytes};
  }
  return {less + "."};
}

}  // namespace gmt::reports
