#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "reports/jobs/jobs.h"
#include "reports/render/detail_tables.h"
#include "reports/render/html/charts.h"
#include "reports/render/html/distribution.h"
#include "reports/render/html/flame_graph.h"
#include "reports/render/html/memory_chart.h"
#include "reports/render/html/pages.h"
#include "reports/render/job_document.h"
#include "reports/render/report_document.h"
#include "reports/text/names.h"
#include "reports/text/quantities.h"

namespace gmt::reports::html {
namespace {

constexpr size_t kMaxProcesses = 6;

Markup kernel_table(const std::vector<Kernel>& kernels) {
  Grid grid = kernel_grid(kernels, Detail::kPage);
  grid.columns.push_back({"times, on a log scale"});
  std::vector<Markup> charts;
  charts.reserve(kernels.size());
  for (const Kernel& kernel : kernels) charts.push_back(distributions({&kernel}));
  return table(grid, charts, 2 * kMaxTableBytes);
}

void add_if_any(const std::string& title, const Grid& grid, Page& page) {
  if (!grid.rows.empty())
    page.add(folded_away(fmt::format("{} ({})", title, grouped(grid.rows.size())), table(grid)));
}

void add_details(const ProcessReport& process, Page& page) {
  for (const DeviceReport& device : process.devices) {
    const std::string where = process.devices.size() > 1 ? fmt::format(" on GPU {}", device.ordinal) : "";
    add_if_any("Held at the peak" + where, ledger_grid("category", device.ledger), page);
    add_if_any("Held at the end" + where, ledger_grid("category", device.end_ledger), page);
    add_if_any("Resizes of the local-memory pool" + where, resize_grid(device.local_memory), page);
  }
  add_if_any("Failed calls", failure_grid(process.failed_calls), page);
  add_if_any("Copies and other work", transfer_grid(process.transfers), page);
  add_if_any("Managed memory", managed_grid(process.managed), page);
  add_if_any("Launch shapes", variant_grid(process.kernels), page);
}

void add_process(const ProcessReport& process, Page& page) {
  page.add(process_heading(process));
  for (const DeviceReport& device : process.devices) {
    page.add(device_headline(device, process));
    page.add(memory_chart(process, device, {device.peak_bytes, process.duration_ns}));
  }
  page.add(process_remarks(process, Detail::kPage));
  for (const DeviceReport& device : process.devices)
    page.add(figure(fmt::format("Who holds the peak on GPU {}", device.ordinal),
                    flame_graph(device, device.peak_bytes)));
  if (!process.kernels.empty()) page.add(figure("Kernels", kernel_table(process.kernels)));
  page.add(timing_remarks(process));
  add_details(process, page);
}

cases::Chart peaks_by_rank(const Job& job) {
  cases::Series peaks{"peak", cases::Unit::kBytes};
  cases::Series times{"kernel time", cases::Unit::kNanoseconds};
  const auto point = [](const JobMember& member, const Count& value) {
    const auto y = static_cast<double>(value.value_or(0));
    return cases::Point{std::to_string(member.rank), member.rank,
                        value ? std::optional{cases::Spread{y, y, y, 1}} : std::nullopt};
  };
  for (const JobMember& member : job.members) {
    if (member.peak_bytes == 0) continue;
    peaks.points.push_back(point(member, member.peak_bytes));
    times.points.push_back(point(member, member.kernel_ns));
  }
  return {"rank", {peaks, times}};
}

}  // namespace

std::string report_page(const Report& report) {
  Page page{"Where the GPU memory went"};
  std::vector<const ProcessReport*> processes;
  if (report.jobs) {
    for (const Job& job : *report.jobs) {
      page.add(job_document(job, Detail::kPage));
      page.add(draw(peaks_by_rank(job)));
      std::ranges::copy(telling_processes(job, report), std::back_inserter(processes));
    }
  }
  std::vector<const ProcessReport*> outside = outside_jobs(report);
  if (outside.size() > 1) page.add(figure("Processes", table(process_grid(outside))));
  if (outside.size() > kMaxProcesses) std::ranges::stable_sort(outside, std::greater{}, highest_peak_bytes);
  processes.insert(processes.end(), outside.begin(), outside.end());
  processes.resize(std::min(processes.size(), kMaxProcesses));
  if (processes.size() < report.processes.size() && report.processes.size() > 1) {
    page.add(
        Document{Paragraph{fmt::format("{} in detail. For another, use --rank or name its file.",
                                       counted(processes.size(), "process follows", "processes follow"))}});
  }
  for (const ProcessReport* process : processes) add_process(*process, page);
  return page.finish();
}

}  // namespace gmt::reports::html
