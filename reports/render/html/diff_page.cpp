#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <ranges>

#include "reports/diff/effects.h"
#include "reports/diff/identity.h"
#include "reports/render/diff_document.h"
#include "reports/render/html/distribution.h"
#include "reports/render/html/flame_graph.h"
#include "reports/render/html/memory_chart.h"
#include "reports/render/html/pages.h"
#include "reports/text/quantities.h"

namespace gmt::reports::html {
namespace {

constexpr size_t kMaxComparisons = 4;
constexpr int kHalfWidth = 550;

const ProcessReport& run_of(const Report& report, const std::string& recording_id) {
  return *std::ranges::find(report.processes, recording_id, &ProcessReport::recording_id);
}

void add_devices(const ProcessReport& before, const ProcessReport& after, Page& page) {
  for (size_t i = 0; i < std::min(before.devices.size(), after.devices.size()); ++i) {
    const DeviceReport& was = before.devices[i];
    const DeviceReport& is = after.devices[i];
    const ChartFrame frame{std::max(was.peak_bytes, is.peak_bytes),
                           std::max(before.duration_ns, after.duration_ns), kHalfWidth};
    page.add(side_by_side(figure("Before", memory_chart(before, was, frame)),
                          figure("After", memory_chart(after, is, frame))));
    page.add(side_by_side(figure("Who held the peak before", flame_graph(was, frame.top_bytes)),
                          figure("Who holds it after", flame_graph(is, frame.top_bytes))));
  }
}

std::string change_cell(const KernelChange& kernel, auto text_of) {
  const std::string before = kernel.before ? text_of(*kernel.before) : "-";
  const std::string after = kernel.after ? text_of(*kernel.after) : "-";
  return before == after ? after : before + " → " + after;
}

std::string verdict_of(const KernelChange& kernel) {
  if (!kernel.before || !kernel.after) return kernel.after ? "added" : "gone";
  std::string verdict{kernel.time ? name_of(kernel.time->verdict) : ""};
  std::ranges::replace(verdict, '_', ' ');
  return verdict;
}

std::vector<std::string> kernel_row(const KernelChange& kernel) {
  const auto count_text = [](const Count& count) { return count ? grouped(*count) : "-"; };
  const std::optional<TimeChange>& time = kernel.time;
  return {kernel.name,
          change_cell(kernel, [](const KernelSide& side) { return grouped(side.launches); }),
          change_cell(kernel, [&](const KernelSide& side) { return count_text(side.frame_bytes); }),
          change_cell(kernel, [&](const KernelSide& side) { return count_text(side.registers); }),
          time ? time_text(time->before_ns) : "-",
          time ? time_text(time->after_ns) : "-",
          time ? change_text(*time) : "-",
          verdict_of(kernel)};
}

std::map<std::string, const Kernel*> by_identity(const ProcessReport& run) {
  std::map<std::string, const Kernel*> kernels;
  for (const Kernel& kernel : run.kernels) kernels.try_emplace(kernel_identity(kernel.name), &kernel);
  return kernels;
}

Markup kernel_table(const Comparison& comparison, const ProcessReport& before, const ProcessReport& after) {
  constexpr auto kNumber = Column::Kind::kNumber;
  Grid grid{{{"kernel", Column::Kind::kCode},
             {"launches", kNumber},
             {"frame B", kNumber},
             {"regs", kNumber},
             {"before", kNumber},
             {"after", kNumber},
             {"change", kNumber},
             {"verdict"},
             {"times, before over after"}}};
  auto earlier = by_identity(before);
  auto later = by_identity(after);
  std::vector<Markup> charts;
  for (const KernelChange& kernel : comparison.kernels) {
    const std::string identity = kernel_identity(kernel.name);
    grid.rows.push_back(kernel_row(kernel));
    charts.push_back(distributions({earlier[identity], later[identity]}));
  }
  return table(grid, charts);
}

}  // namespace

std::string diff_page(const Diff& diff, const Report& before, const Report& after) {
  Page page{"What changed"};
  Document opening;
  add_rule_results(diff.rules, opening);
  page.add(opening);
  page.add(causes_document(diff, Detail::kPage));
  for (const Comparison& comparison : diff.comparisons | std::views::take(kMaxComparisons)) {
    const ProcessReport& was = run_of(before, comparison.before_recording_id);
    const ProcessReport& is = run_of(after, comparison.after_recording_id);
    page.add(Document{Heading{comparison.label}});
    page.add(comparison_document(comparison, Detail::kPage));
    for (const Finding& finding : comparison.new_findings)
      page.add(Document{Alert{"New: " + finding.message, finding.advice}});
    add_devices(was, is, page);
    if (!comparison.kernels.empty())
      page.add(figure("Kernels, with their time per launch", kernel_table(comparison, was, is)));
  }
  Grid rest{{{"process", Column::Kind::kCode}, {"largest effect"}}};
  for (const Comparison& comparison : diff.comparisons | std::views::drop(kMaxComparisons))
    rest.rows.push_back(
        {comparison.label, comparison.effects.empty() ? "none" : comparison.effects.front().message});
  if (!rest.rows.empty()) page.add(figure("The other processes", table(rest)));
  return page.finish();
}

}  // namespace gmt::reports::html
