#include "reports/findings/holder_words.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "reports/frameworks/frameworks.h"
#include "reports/text/quantities.h"
#include "reports/text/tensor_text.h"

namespace gmt::reports {
namespace {

// Without the object or the function that it shares with the first: "target[*] beside it".
std::string second_holder_name(const std::string& first, const std::string& second) {
  const std::vector<std::string> steps = holder_steps(second);
  const std::vector<std::string> firsts = holder_steps(first);
  const auto own = std::ranges::mismatch(steps, firsts).in1;
  if (own != steps.begin() && own != steps.end())
    return fmt::format("{} beside it", fmt::join(own, steps.end(), "."));
  constexpr std::string_view kCall = "(): ";
  const size_t variable = second.find(kCall);
  if (own == steps.begin() && variable != std::string::npos &&
      first.starts_with(second.substr(0, variable + kCall.size())))
    return second.substr(variable + kCall.size()) + " beside it";
  const HolderName name = holder_name(second);
  return name.function.empty() ? name.variable : name.variable + " in " + name.function;
}

// Of more than two, the object that has them all is named, if there is one. It may hold more than these, such
// as weights.
std::string other_holders_text(std::span<const TensorHolder> holders) {
  constexpr uint64_t kLeastPart = 8;
  const uint64_t first_bytes = holders.front().bytes;
  uint64_t other_bytes = 0;
  Text common = holders.front().path;
  for (const TensorHolder& other : holders.subspan(1)) {
    other_bytes += other.bytes;
    common = common_holder(common, other.path);
  }
  if (other_bytes <= first_bytes / kLeastPart) return "";
  if (holders.size() == 2) {
    return fmt::format(", and {} holds {}: {} together", second_holder_name(holders[0].path, holders[1].path),
                       size_text(other_bytes), size_text(first_bytes + other_bytes));
  }
  if (common && common != holders.front().path)
    return fmt::format(", and {} together with {} in {}", size_text(first_bytes + other_bytes),
                       counted(holders.size() - 1, "more holder"), holder_name(*common).variable);
  return fmt::format(", and {} have {}", counted(holders.size() - 1, "more holder"), size_text(other_bytes));
}

}  // namespace

std::string who_holds_text(std::span<const TensorHolder> holders, std::string_view allocator) {
  if (holders.empty()) return "";
  const TensorHolder& first = holders.front();
  const char* how = first.kind == HolderKind::kGraph  ? " through an autograd graph"
                    : first.kind == HolderKind::kView ? " through small views"
                                                      : "";
  const auto [function, variable] = holder_name(first.path);
  return fmt::format(" {}{} holds {}{} ({}){}.", function.empty() ? "" : "In " + function + ", ", variable,
                     size_text(first.bytes), how, tensors_text(first.count, first.type, item_name(allocator)),
                     other_holders_text(holders));
}

std::vector<TensorHolder> telling_holders(const CacheState& cache) {
  constexpr uint64_t kLeastPart = 10;
  std::vector<TensorHolder> telling;
  if (cache.growth) return cache.growth->holders.value_or(telling);
  std::ranges::copy_if(listed(cache.holders), std::back_inserter(telling), [&](const TensorHolder& holder) {
    return holder.bytes >= cache.live_bytes / kLeastPart;
  });
  const auto is_needed = [](const TensorHolder& holder) {
    return is_models_own(holder.role) && !holds_by_accident(holder);
  };
  if (!std::ranges::all_of(telling, is_needed)) std::erase_if(telling, is_needed);
  return telling;
}

bool holds_by_accident(const TensorHolder& holder) {
  using enum HolderKind;
  // Weights and caches are often views of one flat buffer, on purpose.
  if (holder.kind == kView) return !is_models_own(holder.role) && holder.role != TensorRole::kKvCache;
  return holder.kind == kTraceback || holder.kind == kGarbage || holder.kind == kFunctionCache ||
         holder.kind == kCellResults;
}

std::string how_to_let_go(const TensorHolder& holder, std::string_view allocator) {
  const bool is_pytorch = allocator == "pytorch";
  switch (holder.kind) {
    case HolderKind::kGraph:
      if (holder.path.ends_with(".grad.grad_fn")) {
        return "With backward(create_graph=True) a gradient has a graph, and each pass adds to it. Use "
               "torch.autograd.grad() instead, or set .grad to None after each pass.";
      }
      return "A tensor that requires gradients holds all that its forward pass saved. Keep .item() or "
             ".detach() of it instead, or run a pass that needs no gradients under torch.no_grad().";
    case HolderKind::kView:
      return fmt::format("A view keeps all of the memory that it was cut from. Keep {} of it instead.",
                         is_pytorch ? ".clone()" : ".copy()");
    case HolderKind::kTraceback:
      return "An exception keeps the variables of every frame in its traceback. Keep str() of it instead, "
             "and try again only after the except block has ended.";
    case HolderKind::kFunctionCache:
      return "A function's cache keeps its arguments and its results. Remove the cache, give it a small "
             "maxsize, or call its cache_clear().";
    case HolderKind::kGarbage:
      return "Only a reference cycle keeps them, until Python's collector runs. Break the cycle, as with a "
             "weakref, or call gc.collect().";
    case HolderKind::kCellResults:
      // The reset leaves the last three in `user_ns_hidden`, until the next result replaces them.
      return "IPython keeps the result of every cell, even after del. Run %reset -f out, and then a cell "
             "with a small result, such as 0. A cell that ends in a semicolon keeps nothing.";
    case HolderKind::kContainer:
    case HolderKind::kLocal: break;
  }
  if (holder.path.starts_with("(unnamed ")) {
    return fmt::format("No name leads to them, so native code holds them.{}",
                       is_pytorch ? " An autograd graph is never freed if one of its hooks, or what "
                                    "saved_tensors_hooks packs, refers to a tensor of that graph."
                                  : "");
  }
  return fmt::format("Drop each from its holder when its step is over, or keep {} instead.",
                     is_pytorch ? ".detach().cpu() of it" : "a copy on the host");
}

}  // namespace gmt::reports
