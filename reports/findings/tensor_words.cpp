#include "reports/findings/tensor_words.h"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "reports/findings/holder_words.h"
#include "reports/frameworks/frameworks.h"
#include "reports/model/tensor_groups.h"
#include "reports/text/names.h"
#include "reports/text/quantities.h"
#include "reports/text/shared_memory.h"
#include "reports/text/tensor_text.h"

namespace gmt::reports {
namespace {

std::string role_words(TensorRole role, std::string_view allocator) {
  if (role == TensorRole::kOther) return items_name(allocator);
  if (role == TensorRole::kOptimizer) return "optimizer state";
  return role == TensorRole::kKvCache ? "KV cache" : std::string{name_of(role)};
}

// The name of the function that a site lies in adds little to its line.
std::string at_site_and_maker(const Origin& origin, const std::optional<Site>& caller) {
  constexpr size_t kMakerWidth = 60;
  std::string maker = maker_text(origin, kMakerWidth);
  if (maker.starts_with("in ") && origin.site) maker.clear();
  maker += at_site(caller, maker.empty() ? "called from " : ", called from ");
  return at_site(origin.site) + (maker.empty() ? "" : " (" + maker + ")");
}

uint64_t to_two_digits(uint64_t number) {
  uint64_t unit = 1;
  while (number / unit >= 100) unit *= 10;
  return number / unit * unit;
}

}  // namespace

std::string at_tensor_site(const Origin& origin) { return at_site_and_maker(origin, std::nullopt); }

std::string amount_text(const TensorLine& line, std::string_view allocator) {
  return size_text(line.bytes) + " of " +
         (line.origin.label ? '"' + *line.origin.label + '"' : role_words(line.role, allocator));
}

TensorLine main_line_of(const TensorGrowth& growth) {
  const std::vector<TensorLine> lines = merged_by_site(growth.ledger);
  return lines.empty() ? TensorLine{} : lines.front();
}

std::string growth_rate_text(const TensorGrowth& growth, std::optional<RoomToGrow> room) {
  const uint64_t times = std::max<uint64_t>(growth.times, 1);
  if (!growth.steps || main_line_of(growth).role == TensorRole::kWorkspaces)
    return fmt::format("Memory grew {} times by {}.", grouped(times), size_text(growth.bytes / times));
  const bool is_each_step = magnitude(difference(*growth.steps, times)) <= times / 10;
  const uint64_t step_bytes = growth.bytes / (is_each_step ? times : std::max<uint64_t>(*growth.steps, 1));
  const std::string rate = fmt::format("Memory grows by {} a step", size_text(step_bytes));
  if (!room || step_bytes == 0 || room->bytes < step_bytes) return rate + ".";
  return fmt::format("{}, which would {} in about {}.", rate,
                     room->is_under_cap ? "reach the program's cap" : "fill the GPU",
                     counted(to_two_digits(room->bytes / step_bytes), "more step"));
}

std::string tensor_growth_text(const TensorGrowth& growth, std::string_view allocator) {
  const std::vector<TensorLine> lines = merged_by_site(growth.ledger);
  const TensorLine main = lines.empty() ? TensorLine{.bytes = growth.bytes} : lines.front();
  if (main.role == TensorRole::kWorkspaces) {
    return fmt::format(
        "{} of cuBLAS workspaces piled up{}. PyTorch keeps one for each stream and thread that has "
        "multiplied "
        "matrices.",
        size_text(growth.bytes), at_tensor_site(main.origin));
  }
  std::string text =
      amount_text(main, allocator) + " piled up" + at_site_and_maker(main.origin, main.origin.outer_site);
  uint64_t rest_bytes = growth.bytes - std::min(growth.bytes, main.bytes);
  if (lines.size() > 1 && lines[1].bytes >= main.bytes / 10) {
    rest_bytes -= std::min(rest_bytes, lines[1].bytes);
    text += (rest_bytes > growth.bytes / 10 ? ", " : ", and ") + amount_text(lines[1], allocator) +
            at_site(lines[1].origin.site);
  }
  text += rest_bytes > growth.bytes / 10 ? ", and " + size_text(rest_bytes) + " at other lines." : ".";
  text += who_holds_text(listed(growth.holders), allocator);
  if (is_kept_elsewhere(growth.sent)) return text + who_keeps_text(growth.sent);
  text += who_keeps_text(growth.sent);
  if (growth.replaces == true) return text + " Each is replaced by a larger one.";
  if (!listed(growth.holders).empty()) return text;
  if (growth.keeps_graph) return text + " Something keeps an autograd graph.";
  if (main.role == TensorRole::kActivations)
    return text + " Something keeps these results, or an autograd graph that holds them.";
  return text;
}

std::string how_to_stop_growth(const TensorGrowth& growth, std::string_view allocator) {
  if (growth.replaces == true)
    return "If each step appends to it, as torch.cat does, append a copy on the host or keep only what you "
           "need.";
  if (const auto holders = listed(growth.holders); !holders.empty() && !is_kept_elsewhere(growth.sent))
    return how_to_let_go(holders.front(), allocator);
  if (allocator_with_id(allocator) == nullptr)
    return "Give each back to the allocator when its work is done.";
  if (allocator != "pytorch")
    return "Find the list, dictionary or attribute that keeps them. Drop each when its step is over, or keep "
           "a copy on the host instead.";
  if (is_kept_elsewhere(growth.sent)) {
    return "PyTorch frees a sent tensor only when its receiver has dropped it too. Have the receiver drop "
           "each when it is done, or keep .cpu() of it." +
           how_to_find_keeper(growth.sent);
  }
  if (main_line_of(growth).role == TensorRole::kWorkspaces)
    return "Make one stream and use it again, instead of a new one each time.";
  if (growth.keeps_graph) return how_to_let_go({.kind = HolderKind::kGraph}, allocator);
  if (main_line_of(growth).role == TensorRole::kActivations) {
    return "If the loop keeps or sums a loss, keep .item() or .detach() of it instead. If it keeps these "
           "results, drop each when its step is over, or keep .detach().cpu() of it.";
  }
  return "Find the list, dictionary or attribute that keeps them. Drop each when its step is over, or keep "
         ".detach().cpu() of it instead.";
}

}  // namespace gmt::reports
