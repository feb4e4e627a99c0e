#include "reports/summary/holders.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <ranges>
#include <set>

#include "reports/text/names.h"

namespace gmt::reports {
namespace {

using Path = std::vector<std::string>;

constexpr size_t kNameWidth = 100;
constexpr size_t kMaxDepth = 60;

std::string frame_name(const StackFrame& frame) {
  if (!frame.function) return place_of(frame);
  const std::string function = short_name(*frame.function, kNameWidth);
  return frame.file && frame.line ? function + " (" + place_of(frame) + ")" : function;
}

// What every thread starts in.
bool is_start_up(const StackFrame& frame) {
  return frame.function == "_start" || frame.module.value_or("").starts_with("libc.so");
}

Path path_of(const LedgerLine& line, bool briefly) {
  const Origin& origin = line.origin;
  // Beneath Python code lie dozens of a framework's dispatching frames.
  const bool has_python = std::ranges::any_of(origin.stack.items(), is_python);
  Path path{label_of(line.category)};
  const auto add = [&](std::string name) {
    if (!briefly || name != path.back()) path.push_back(std::move(name));
  };
  std::set<std::string> libraries;  // Since the last frame that says more.
  for (const StackFrame& frame : origin.stack.items() | std::views::reverse) {
    if (briefly && (is_start_up(frame) || frame.module.value_or("").starts_with("libcudart"))) continue;
    if (briefly && frame.module && !frame.line && (has_python || !frame.function)) {
      if (libraries.insert(*frame.module).second) add(*frame.module);
    } else {
      libraries.clear();
      add(frame_name(frame));
    }
  }
  if (origin.stack.items().empty() && origin.owner) add(*origin.owner);
  if (path.back() != origin.name_as_written()) add(origin.name_as_written());
  if (line.kernel) add("[" + short_name(*line.kernel, kNameWidth) + "]");
  if (briefly && path.size() > kMaxDepth) {
    path.erase(path.begin() + kMaxDepth / 2, path.end() - kMaxDepth / 2);
    path[kMaxDepth / 2] = "...";
  }
  return path;
}

struct Holding {
  Path path;
  const LedgerLine* line;
};
using Holdings = std::vector<const Holding*>;

uint64_t bytes_of(const Holdings& holdings) {
  return std::accumulate(holdings.begin(), holdings.end(), uint64_t{0},
                         [](uint64_t sum, const Holding* holding) { return sum + holding->line->bytes; });
}

// NOLINTNEXTLINE(misc-no-recursion): a path has at most kMaxDepth names.
void add_level(const Holdings& holdings, size_t depth, std::vector<HolderNode>& nodes) {
  std::map<std::string_view, Holdings> by_name;
  for (const Holding* holding : holdings) {
    if (depth < holding->path.size()) by_name[holding->path[depth]].push_back(holding);
  }
  std::vector<std::pair<std::string_view, Holdings>> children{by_name.begin(), by_name.end()};
  std::ranges::stable_sort(children, std::greater{},
                           [](const auto& child) { return bytes_of(child.second); });
  for (const auto& [name, below] : children) {
    nodes.push_back({std::string{name}, below.front()->line->category, bytes_of(below), depth});
    add_level(below, depth + 1, nodes);
  }
}

}  // namespace

std::map<std::string, uint64_t> bytes_by_holder(const std::vector<LedgerLine>& ledger,
                                                std::string (*name_path)(const Path&)) {
  std::map<std::string, uint64_t> held;
  for (const LedgerLine& line : ledger) {
    if (line.bytes > 0) held[name_path(path_of(line, false))] += line.bytes;
  }
  return held;
}

std::vector<HolderNode> holder_tree(const std::vector<LedgerLine>& ledger, size_t max_nodes) {
  std::vector<Holding> holdings;
  for (const LedgerLine& line : ledger) {
    if (line.bytes > 0) holdings.push_back({path_of(line, true), &line});
  }
  Holdings all;
  all.reserve(holdings.size());
  for (const Holding& holding : holdings) all.push_back(&holding);
  std::vector<HolderNode> nodes;
  add_level(all, 0, nodes);
  if (nodes.size() <= max_nodes) return nodes;

  // A parent always weighs more than its child, so what is kept is a tree.
  const auto weight = [](const HolderNode& node) { return std::pair{node.bytes, kMaxDepth - node.depth}; };
  std::vector<HolderNode> by_weight = nodes;
  std::ranges::sort(by_weight, std::greater{}, weight);
  std::erase_if(nodes, [&](const HolderNode& node) { return weight(node) <= weight(by_weight[max_nodes]); });
  return nodes;
}

}  // namespace gmt::reports
