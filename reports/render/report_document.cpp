#include "reports/render/report_document.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "base/shell_word.h"
#include "reports/findings/findings.h"
#include "reports/jobs/jobs.h"
#include "reports/render/detail_tables.h"
#include "reports/render/job_document.h"
#include "reports/summary/category_totals.h"
#include "reports/text/names.h"
#include "reports/text/quantities.h"

namespace gmt::reports {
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

Paragraph headline_of(const DeviceReport& device, const ProcessReport& process) {
  std::string text = process.devices.size() > 1
                         ? fmt::format("GPU {} ({}): peak", device.ordinal, device.name.value_or("?"))
                         : "Peak";
  text += fmt::format(" {} ({}), {} at the end. The program asked for {}.", size_text(device.peak_bytes),
                      name_of(device.method), size_text(device.end_bytes),
                      device.requested_bytes == 0 ? "nothing" : size_text(device.requested_bytes));
  if (magnitude(device.unexplained_bytes.value_or(0)) >= kMiB) {
    text +=
        fmt::format(" Unexplained against NVML: {}.", size_change_text(device.unexplained_bytes.value_or(0)));
  }
  return {text, true};
}

Grid category_grid(const DeviceReport& device) {
  Grid grid{{{}, {"", kNumberColumn}, {"", kNumberColumn}, {}, {"", kCodeColumn}, {"", kCodeColumn}}};
  for (const CategoryTotal& total : category_totals(device.ledger)) {
    const double share = share_of(total.bytes, device.peak_bytes);
    const Origin& origin = total.largest->origin;
    const Text& kernel = total.largest->kernel;
    grid.rows.push_back({label_of(total.category), size_text(total.bytes), percent_text(share), bar(share),
                         kernel ? short_name(*kernel, 32) : origin.name_as_written(),
                         clipped(origin.site.value_or(origin.owner.value_or("")), 32)});
  }
  return grid;
}

Paragraph polling_remark(const std::string& reason) {
  return {
      fmt::format("Polled, because {}. These figures follow the GPU's free memory, which other processes "
                  "change too, and the first local-memory pool counts as context.",
                  reason)};
}

void add_device(const DeviceReport& device, const ProcessReport& process, Detail detail, Document& document) {
  document.emplace_back(headline_of(device, process));
  document.emplace_back(category_grid(device));
  if (device.polled_reason) document.emplace_back(polling_remark(*device.polled_reason));
  if (detail == Detail::kSummary) return;
  if (!device.ledger.empty()) document.emplace_back(ledger_grid("held at the peak", device.ledger));
  if (!device.end_ledger.empty()) document.emplace_back(ledger_grid("held at the end", device.end_ledger));
  if (!device.local_memory.empty()) document.emplace_back(resize_grid(device.local_memory));
}

// What the summary has no room for.
std::string footnote_of(const ProcessReport& process) {
  std::vector<std::string> parts;
  if (process.findings.size() > kSummaryFindings)
    parts.push_back(counted(process.findings.size() - kSummaryFindings, "more finding"));
  if (process.kernels.size() > kSummaryKernels)
    parts.push_back(counted(process.kernels.size() - kSummaryKernels, "more kernel"));
  if (!process.failed_calls.empty())
    parts.push_back(counted(process.failed_calls.size(), "kind of failed call", "kinds of failed call"));
  std::string text;
  for (const std::string& part : parts) text += (text.empty() ? "" : ", ") + part;
  return text.empty() ? text : text + ": see `gpumemtrace report --full`.";
}

void add_process(const ProcessReport& process, Detail detail, Document& document) {
  append(document, process_heading(process));
  for (const DeviceReport& device : process.devices) add_device(device, process, detail, document);
  append(document, process_remarks(process, detail));
  if (!process.kernels.empty())
    document.emplace_back(kernel_grid(shown(process.kernels, kSummaryKernels, detail), detail));
  append(document, timing_remarks(process));
  if (detail == Detail::kSummary && process.timing.launches_in_whole_graphs > 0 && !process.transfers.empty())
    document.emplace_back(transfer_grid(shown(process.transfers, kSummaryKernels, detail)));
  if (detail == Detail::kFull) {
    if (!process.kernels.empty()) document.emplace_back(variant_grid(process.kernels));
    if (!process.transfers.empty()) document.emplace_back(transfer_grid(process.transfers));
    if (!process.managed.empty()) document.emplace_back(managed_grid(process.managed));
    if (!process.failed_calls.empty()) document.emplace_back(failure_grid(process.failed_calls));
  } else if (const std::string footnote = footnote_of(process); !footnote.empty()) {
    document.emplace_back(Paragraph{footnote});
  }
}

}  // namespace

Document process_heading(const ProcessReport& process) {
  Document document;
  document.emplace_back(title_of(process));
  if (!process.complete) {
    document.emplace_back(Alert{fmt::format("Incomplete: {}. This is all that was recorded until then.",
                                            process.incomplete_reason.value_or("the recording has no end"))});
  }
  if (process.devices.empty()) document.emplace_back(Paragraph{"No context was made on any GPU."});
  return document;
}

Document device_headline(const DeviceReport& device, const ProcessReport& process) {
  Document document{headline_of(device, process)};
  if (device.polled_reason) document.emplace_back(polling_remark(*device.polled_reason));
  return document;
}

Document process_remarks(const ProcessReport& process, Detail detail) {
  Document document;
  if (process.managed_peak_bytes > 0 || process.pinned_peak_bytes > 0) {
    document.emplace_back(
        Paragraph{fmt::format("Apart from that, at most: {} of managed memory, {} of pinned host memory.",
                              size_text(process.managed_peak_bytes), size_text(process.pinned_peak_bytes))});
  }
  for (const std::string& note : process.notes) document.emplace_back(Paragraph{note});
  for (const Finding& finding : shown(process.findings, kSummaryFindings, detail)) {
    document.emplace_back(Alert{finding.message, finding.advice});
  }
  return document;
}

Document timing_remarks(const ProcessReport& process) {
  Document document;
  if (process.timing.state == TimingMode::kSampled) {
    document.emplace_back(Paragraph{fmt::format(
        "Timing was sampled, {} of {}: a total marked ~ is an estimate.",
        grouped(process.timing.timed_launches), counted(process.timing.launches, "launch", "launches"))});
  }
  return document;
}

std::string one_line_summary(const ProcessReport& process) {
  std::string line = process.rank ? fmt::format("rank {} on {}:", *process.rank, process.host)
                                  : fmt::format("pid {}:", process.pid);
  for (const DeviceReport& device : process.devices)
    line += fmt::format(" peak {} on GPU {},", size_text(device.peak_bytes), device.ordinal);
  line += " " + counted(process.timing.launches, "launch", "launches");
  if (const std::vector<std::string> ids = finding_ids(process); !ids.empty())
    line += fmt::format(", {} ({})", counted(process.findings.size(), "finding"), fmt::join(ids, ", "));
  return process.complete ? line : line + ", incomplete";
}

Document report_document(const Report& report, Detail detail) {
  Document document;
  if (report.jobs) {
    for (const Job& job : *report.jobs) append(document, job_document(job, detail));
  }
  if (detail == Detail::kSummary) {
    for (const ProcessReport* process : outside_jobs(report)) add_process(*process, detail, document);
  } else {
    for (const ProcessReport& process : report.processes) add_process(process, detail, document);
  }
  return document;
}

}  // namespace gmt::reports
