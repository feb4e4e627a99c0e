#include "cli/verbs/report.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <set>
#include <thread>

#include "cli/exit_status.h"
#include "cli/output.h"
#include "reports/jobs/jobs.h"
#include "reports/load/inputs.h"
#include "reports/model/report.h"
#include "reports/render/sections/report.h"
#include "reports/render/terminal.h"

namespace gmt::cli {
namespace {

using Clock = std::chrono::steady_clock;

reports::Report with_jobs(reports::Report report) {
  report.jobs = reports::find_jobs(report.processes);
  return report;
}

void warn_of_incomplete(const reports::Report& report) {
  const auto is_incomplete = [](const reports::ProcessReport& process) {
    return process.incomplete_reason.has_value();
  };
  const auto first = std::ranges::find_if(report.processes, is_incomplete);
  if (first == report.processes.end()) return;
  const auto more = std::count_if(first + 1, report.processes.end(), is_incomplete);
  warn(fmt::format("the recording of pid {} is incomplete: {}{}", first->pid,
                   first->incomplete_reason.value_or(""),
                   more == 0 ? "" : fmt::format("; so are {} more", more)));
}

void watch(const ReportOptions& options) {
  constexpr std::string_view kClearScreen = "\x1b[H\x1b[2J";
  const Destination& destination = options.destination;
  const bool on_screen = destination.is_read_at_once() && isatty(STDOUT_FILENO) != 0;
  std::set<std::string> warned;
  const auto warn_once = [&](const std::string& message) {
    if (warned.insert(message).second) warn(message);
  };
  const auto refresh = reports::follow_report(options.paths, warn_once, options.rank);
  for (std::string shown;;) {
    const Clock::time_point start = Clock::now();
    const reports::Report report = with_jobs(refresh());
    const reports::Printable result = reports::printable_report(report);
    const std::string text = reports::to_terminal_text(result.document(destination.detail()));
    if (text != shown) {
      if (destination.is_read_at_once())
        write_output({}, on_screen ? kClearScreen : shown.empty() ? "" : "\n");
      deliver(result, destination);
      shown = text;
    }
    if (std::ranges::none_of(report.processes, &reports::ProcessReport::running)) return;
    // A refresh that takes long is made less often, to leave the job its cores.
    std::this_thread::sleep_for(
        std::max<Clock::duration>(std::chrono::seconds{1}, 4 * (Clock::now() - start)));
  }
}

}  // namespace

int report(const ReportOptions& options) {
  if (options.watch) {
    watch(options);
    return kFine;
  }
  const reports::Report report = with_jobs(reports::load_report(options.paths, warn, options.rank));
  if (!options.destination.is_read_at_once()) warn_of_incomplete(report);
  deliver(reports::printable_report(report), options.destination);
  return kFine;
}

}  // namespace gmt::cli
