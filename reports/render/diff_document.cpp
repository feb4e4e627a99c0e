#include "reports/render/diff_document.h"

#include <fmt/format.h>

#include <algorithm>

#include "reports/diff/effects.h"
#include "reports/text/names.h"
#include "reports/text/quantities.h"

namespace gmt::reports {
namespace {

constexpr size_t kSummaryDiffRows = 6;
constexpr size_t kSummaryComparisons = 3;

std::string more(size_t count, std::string_view what) {
  return fmt::format("{} more {}; --full lists them", grouped(count), what);
}

void add_causes(const Diff& diff, Detail detail, Document& document) {
  if (diff.causes.empty()) {
    document.emplace_back(Paragraph{"Causes: the driver, GPU, settings and libraries are the same."});
    return;
  }
  Grid grid{{{"Causes", kCodeColumn}, {"before", kCodeColumn}, {"after", kCodeColumn}}};
  for (const ChangedCause& cause : shown(diff.causes, kSummaryDiffRows, detail)) {
    const auto cell = [&](const Text& value) {
      return detail == Detail::kSummary ? clipped(value.value_or("-"), 34) : value.value_or("-");
    };
    grid.rows.push_back({cause.name, cell(cause.before), cell(cause.after)});
  }
  const size_t left = diff.causes.size() - grid.rows.size();
  document.emplace_back(std::move(grid));
  if (left > 0) document.emplace_back(Paragraph{more(left, "causes") + "."});
}

Grid memory_grid(const DeviceChange& device, Detail detail) {
  Grid grid{{{"memory"},
             {"owner", kCodeColumn},
             {"before", kNumberColumn},
             {"after", kNumberColumn},
             {"change", kNumberColumn}}};
  MemoryChange rest;
  for (const MemoryChange& line : device.lines) {
    if (detail == Detail::kFull || (line.change_bytes != 0 && grid.rows.size() < kSummaryDiffRows)) {
      grid.rows.push_back({label_of(line.category), line.owner.value_or(""), size_text(line.before_bytes),
                           size_text(line.after_bytes), size_change_text(line.change_bytes)});
    } else {
      rest.before_bytes += line.before_bytes;
      rest.after_bytes += line.after_bytes;
    }
  }
  const auto add_sum = [&](const char* name, uint64_t before, uint64_t after) {
    grid.rows.push_back(
        {name, "", size_text(before), size_text(after), size_change_text(difference(after, before))});
  };
  if (rest.before_bytes + rest.after_bytes > 0) add_sum("the rest", rest.before_bytes, rest.after_bytes);
  add_sum("peak", device.before_peak_bytes, device.after_peak_bytes);
  return grid;
}

Grid time_grid(const Comparison& comparison) {
  Grid grid{{{"time per launch", kCodeColumn},
             {"before", kNumberColumn},
             {"after", kNumberColumn},
             {"change", kNumberColumn},
             {"verdict"}}};
  for (const KernelChange& kernel : comparison.kernels) {
    if (!kernel.time) continue;
    grid.rows.push_back({short_name(kernel.name, 40), time_text(kernel.time->before_ns),
                         time_text(kernel.time->after_ns), change_text(*kernel.time),
                         std::string{name_of(kernel.time->verdict)}});
  }
  return grid;
}

Paragraph time_paragraph(const Comparison& comparison) {
  if (!comparison.time) return {"Time is not compared, because a side has none."};
  const TimeChange& time = *comparison.time;
  const std::string figures = fmt::format("Kernel time {} -> {}, {}", time_text(time.before_ns),
                                          time_text(time.after_ns), change_text(time));
  if (time.verdict == TimeVerdict::kUnknown) {
    return {figures +
            ". With one run a side, a change in time cannot be told from noise: identical runs can differ by "
            "10%. Record each side with `gpumemtrace run --repeat 5`."};
  }
  return {fmt::format("{}{}, from {} and {}.", figures, time.is_change() ? "" : ": within noise",
                      counted(comparison.before_runs, "run"), counted(comparison.after_runs, "run"))};
}

}  // namespace

Document causes_document(const Diff& diff, Detail detail) {
  Document document;
  for (const std::string& warning : shown(diff.warnings, kSummaryDiffRows, detail))
    document.emplace_back(Alert{warning});
  add_causes(diff, detail, document);
  return document;
}

Document comparison_document(const Comparison& comparison, Detail detail) {
  Document document;
  if (comparison.effects.empty()) {
    document.emplace_back(
        Paragraph{fmt::format("Effects on {}: no change in memory, kernels or findings.", comparison.label)});
  } else {
    document.emplace_back(Paragraph{"Effects on " + comparison.label, true});
    Bullets bullets;
    for (const Effect& effect : shown(comparison.effects, kSummaryDiffRows, detail))
      bullets.items.push_back(effect.message);
    if (const size_t left = comparison.effects.size() - bullets.items.size(); left > 0)
      bullets.items.push_back(more(left, "effects") + ".");
    document.emplace_back(std::move(bullets));
  }
  for (const DeviceChange& device : comparison.devices) {
    const bool changed = !device.lines.empty() && device.lines.front().change_bytes != 0;
    if (changed || detail == Detail::kFull) document.emplace_back(memory_grid(device, detail));
  }
  if (!comparison.kernels.empty()) document.emplace_back(time_paragraph(comparison));
  if (detail == Detail::kFull && comparison.time) document.emplace_back(time_grid(comparison));
  return document;
}

void add_rule_results(std::span<const RuleResult> results, Document& document) {
  constexpr size_t kShownBreaches = 3;
  for (const RuleResult& result : results) {
    if (!result.broken) {
      document.emplace_back(Paragraph{
          fmt::format("Rule {} holds{}.", result.rule, result.doubt ? ", but " + *result.doubt : "")});
      continue;
    }
    std::string text = fmt::format("Rule {} is broken", result.rule);
    for (size_t i = 0; i < std::min(result.breaches.size(), kShownBreaches); ++i)
      text += (i == 0 ? ": " : "; ") + result.breaches[i];
    if (result.breaches.size() > kShownBreaches)
      text += fmt::format("; and {} more", grouped(result.breaches.size() - kShownBreaches));
    document.emplace_back(Alert{text + "."});
  }
}

Document diff_document(const Diff& diff, Detail detail) {
  Document document = causes_document(diff, detail);
  const auto changed = static_cast<size_t>(
      std::ranges::count_if(diff.comparisons, [](const Comparison& c) { return !c.effects.empty(); }));
  const auto listed = shown(diff.comparisons, std::clamp<size_t>(changed, 1, kSummaryComparisons), detail);
  for (const Comparison& comparison : listed) append(document, comparison_document(comparison, detail));
  if (const size_t left = diff.comparisons.size() - listed.size(); left > 0) {
    document.emplace_back(
        Paragraph{fmt::format("{}; {} of them changed.", more(left, "processes"),
                              changed > listed.size() ? grouped(changed - listed.size()) : "none")});
  }
  add_rule_results(diff.rules, document);
  return document;
}

}  // namespace gmt::reports
