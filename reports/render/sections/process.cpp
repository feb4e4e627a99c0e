#include "reports/render/sections/process.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <variant>

#include "base/shell_word.h"
#include "reports/model/report.h"
#include "reports/render/html/distribution.h"
#include "reports/render/html/flame_graph.h"
#include "reports/render/html/memory_chart.h"
#include "reports/render/html/page.h"
#include "reports/render/sections/process_tables.h"
#include "reports/render/sections/section.h"
#include "reports/summary/category_totals.h"
#include "reports/summary/process_facts.h"
#include "reports/text/names.h"
#include "reports/text/quantities.h"

namespace gmt::reports {
namespace process_sections {
namespace {

constexpr size_t kSummaryKernels = 5;
constexpr size_t kSummaryFindings = 3;

std::string bar(double share) {
  constexpr int kCells = 16;
  constexpr std::array<std::string_view, 8> kEighths{"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
  const auto eighths = static_cast<size_t>(std::lround(std::clamp(share, 0.0, 1.0) * kCells * 8));
  std::string text;
  for (size_t i = 0; i < eighths / 8; ++i) text += "█";
  return text + std::string{kEighths.at(eighths % 8)};
}

Heading title_of(const ProcessReport& process) {
  std::string command;
  for (const std::string& word : process.command)
    command += command.empty() ? shell_word(file_name(word)) : " " + shell_word(word);
  std::string title =
      fmt::format("{} (pid {}{})", clipped(command, 44), process.pid,
                  process.rank ? fmt::format(", rank {} on {}", *process.rank, process.host) : "");
  if (process.devices.size() == 1) title += "   " + process.devices[0].name.value_or("unknown GPU");
  if (process.driver_version) title += "   driver " + *process.driver_version;
  return {title};
}

// A page folds it away under `title`.
template <class Item>
void add_details(std::string title, const std::vector<Item>& items, Grid grid, Draft& out) {
  if (items.empty()) return;
  grid.on_page = {.title = std::move(title), .is_folded = true};
  out.add(std::move(grid));
}

std::string on_gpu(const ProcessReport& process, const DeviceReport& device) {
  return process.devices.size() > 1 ? fmt::format(" on GPU {}", device.ordinal) : "";
}

void heading(const ProcessReport& process, Draft& out) {
  out.add(title_of(process));
  if (!process.complete) {
    out.add(Alert{fmt::format("Incomplete: {}. This is all that was recorded until then.",
                              process.incomplete_reason.value_or("the recording has no end"))});
  }
  if (process.devices.empty()) out.add(Paragraph{"No context was made on any GPU."});
}

void headline(const ProcessReport& process, const DeviceReport& device, Draft& out) {
  std::string text = process.devices.size() > 1
                         ? fmt::format("GPU {} ({}): peak", device.ordinal, device.name.value_or("?"))
                         : "Peak";
  text += fmt::format(" {} ({}), {} at the end. The program asked for {}.", size_text(device.peak_bytes),
                      name_of(device.method), size_text(device.end_bytes),
                      device.requested_bytes == 0 ? "nothing" : size_text(device.requested_bytes));
  if (const std::optional<int64_t> bytes = notable_unexplained_bytes(device))
    text += fmt::format(" Unexplained against NVML: {}.", size_change_text(*bytes));
  out.add(Paragraph{text, true});
}

void categories(const ProcessReport& /*process*/, const DeviceReport& device, Draft& out) {
  Grid grid{{{}, {"", kNumberColumn}, {"", kNumberColumn}, {}, {"", kCodeColumn}, {"", kCodeColumn}}};
  for (const CategoryTotal& total : category_totals(device.ledger)) {
    const double share = share_of(total.bytes, device.peak_bytes);
    const Origin& origin = total.largest->origin;
    const Text& kernel = total.largest->kernel;
    grid.rows.push_back({label_of(total.category), size_text(total.bytes), percent_text(share), bar(share),
                         kernel ? short_name(*kernel, 32) : origin.name_as_written(),
                         clipped(origin.site.value_or(origin.owner.value_or("")), 32)});
  }
  out.add(std::move(grid));
}

void polling(const ProcessReport& /*process*/, const DeviceReport& device, Draft& out) {
  if (!device.polled_reason) return;
  out.add(Paragraph{
      fmt::format("Polled, because {}. These figures follow the GPU's free memory, which other processes "
                  "change too, and the first local-memory pool counts as context.",
                  *device.polled_reason)});
}

void memory_over_time(const ProcessReport& process, const DeviceReport& device, Draft& out) {
  out.add(html::memory_chart(process, device, {device.peak_bytes, process.duration_ns}));
}

void ledgers(const ProcessReport& process, const DeviceReport& device, Draft& out) {
  const auto add = [&](const std::string& when, const std::vector<LedgerLine>& lines) {
    add_details("Held " + when + on_gpu(process, device), lines,
                ledger_grid(out.is_page() ? "category" : "held " + when, lines), out);
  };
  add("at the peak", device.ledger);
  add("at the end", device.end_ledger);
}

void resizes(const ProcessReport& process, const DeviceReport& device, Draft& out) {
  add_details("Resizes of the local-memory pool" + on_gpu(process, device), device.local_memory,
              resize_grid(device.local_memory), out);
}

void other_memory(const ProcessReport& process, Draft& out) {
  if (process.managed_peak_bytes == 0 && process.pinned_peak_bytes == 0) return;
  out.add(
      Paragraph{fmt::format("Apart from that, at most: {} of managed memory, {} of pinned host memory.",
                            size_text(process.managed_peak_bytes), size_text(process.pinned_peak_bytes))});
}

void notes(const ProcessReport& process, Draft& out) {
  for (const std::string& note : process.notes) out.add(Paragraph{note});
}

void findings(const ProcessReport& process, Draft& out) {
  for (const Finding& finding : shown(process.findings, kSummaryFindings, out.detail))
    out.add(Alert{finding.message, finding.advice});
}

void holders(const ProcessReport& /*process*/, const DeviceReport& device, Draft& out) {
  out.add(html::figure(fmt::format("Who holds the peak on GPU {}", device.ordinal),
                       html::flame_graph(device, device.peak_bytes)));
}

void kernels(const ProcessReport& process, Draft& out) {
  if (process.kernels.empty()) return;
  Grid grid = kernel_grid(shown(process.kernels, kSummaryKernels, out.detail), out.detail);
  if (out.is_page()) {
    grid.on_page = {.title = "Kernels", .drawings_title = "times, on a log scale", .room = 2};
    for (const Kernel& kernel : process.kernels)
      grid.on_page.drawings.push_back(html::distributions({&kernel}));
  }
  out.add(std::move(grid));
}

void sampling(const ProcessReport& process, Draft& out) {
  if (process.timing.state != TimingMode::kSampled) return;
  out.add(Paragraph{fmt::format("Timing was sampled, {} of {}: a total marked ~ is an estimate.",
                                grouped(process.timing.timed_launches),
                                counted(process.timing.launches, "launch", "launches"))});
}

void launch_shapes(const ProcessReport& process, Draft& out) {
  add_details("Launch shapes", process.kernels, variant_grid(process.kernels), out);
}

// The time of a whole graph is here, and not with the kernels, so the summary then needs this too.
void other_work(const ProcessReport& process, Draft& out) {
  if (out.is_summary() && process.timing.launches_in_whole_graphs == 0) return;
  add_details("Copies and other work", process.transfers,
              transfer_grid(shown(process.transfers, kSummaryKernels, out.detail)), out);
}

void managed_memory(const ProcessReport& process, Draft& out) {
  add_details("Managed memory", process.managed, managed_grid(process.managed), out);
}

void failed_calls(const ProcessReport& process, Draft& out) {
  add_details("Failed calls", process.failed_calls, failure_grid(process.failed_calls), out);
}

// What the summary has no room for.
void footnote(const ProcessReport& process, Draft& out) {
  std::vector<std::string> parts;
  if (process.findings.size() > kSummaryFindings)
    parts.push_back(counted(process.findings.size() - kSummaryFindings, "more finding"));
  if (process.kernels.size() > kSummaryKernels)
    parts.push_back(counted(process.kernels.size() - kSummaryKernels, "more kernel"));
  if (!process.failed_calls.empty())
    parts.push_back(counted(process.failed_calls.size(), "kind of failed call", "kinds of failed call"));
  if (!parts.empty())
    out.add(Paragraph{fmt::format("{}: see `gpumemtrace report --full`.", fmt::join(parts, ", "))});
}

using OfProcess = void (*)(const ProcessReport&, Draft&);
using OfDevice = void (*)(const ProcessReport&, const DeviceReport&, Draft&);
using Write = std::variant<OfProcess, OfDevice>;

// Neighbours that take a device are written together, for one GPU after the other.
constexpr auto kSections = std::to_array<SectionWith<Write>>({
    {heading, kEverywhere},
    {headline, kEverywhere},
    {categories, kInText},
    {polling, kEverywhere},
    {memory_over_time, kPageOnly},
    {ledgers, kBeyondSummary, 1},
    {resizes, kBeyondSummary, 1},
    {other_memory, kEverywhere},
    {notes, kEverywhere},
    {findings, kEverywhere},
    {holders, kPageOnly},
    {kernels, kEverywhere},
    {sampling, kEverywhere},
    {launch_shapes, kBeyondSummary, 4},
    {other_work, kEverywhere, 3},
    {managed_memory, kBeyondSummary, 3},
    {failed_calls, kBeyondSummary, 2},
    {footnote, kSummaryOnly},
});

}  // namespace
}  // namespace process_sections

void write_process(const ProcessReport& process, Draft& out) {
  using process_sections::OfDevice;
  using process_sections::OfProcess;
  std::vector<OfDevice> neighbours;
  const auto write_devices = [&] {
    for (const DeviceReport& device : process.devices) {
      for (const OfDevice write : neighbours) write(process, device, out);
    }
    neighbours.clear();
  };
  for (const process_sections::Write& write : writers_for(process_sections::kSections, out)) {
    if (const auto* of_device = std::get_if<OfDevice>(&write)) {
      neighbours.push_back(*of_device);
    } else {
      write_devices();
      std::get<OfProcess>(write)(process, out);
    }
  }
  write_devices();
}

}  // namespace gmt::reports
