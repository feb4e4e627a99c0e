#include "cli/exit_report.h"

#include <algorithm>
#include <csignal>
#include <fstream>

#include "base/shell_word.h"
#include "cli/destination.h"
#include "cli/exit_status.h"
#include "cli/output.h"
#include "recording/reader.h"
#include "reports/jobs/jobs.h"
#include "reports/json/json.h"
#include "reports/load/input_files.h"
#include "reports/load/inputs.h"
#include "reports/model/report.h"
#include "reports/render/sections/report.h"
#include "reports/symbols/symbolizer.h"

namespace gmt::cli {
namespace {

namespace fs = std::filesystem;

std::string as_seen_from_here(const fs::path& path) {
  std::error_code error;
  const fs::path relative = fs::relative(path, error);
  return error || relative.empty() || *relative.begin() == ".." ? path.lexically_normal() : relative;
}

void print_line(const reports::ProcessReport& process, const fs::path& json) {
  const std::string more =
      process.rank ? "see `gpumemtrace report " + shell_word(as_seen_from_here(json.parent_path())) + "`"
                   : as_seen_from_here(json);
  warn(reports::one_line_summary(process) + "; " + more);
}

// The size cap is for a process's files together. A recording that had to pass it alone keeps its report.
void refuse_to_pass_cap(const fs::path& recording, uint64_t json_bytes) {
  std::ifstream in{recording, std::ios::binary};
  const auto sizes = recording::Reader{in}.sizes();
  if (!sizes || sizes->file_bytes > sizes->allowed_bytes() ||
      sizes->file_bytes + json_bytes <= sizes->allowed_bytes())
    return;
  throw reports::InputError{
      "The size cap leaves no room for the JSON report; `gpumemtrace report --format json` prints it"};
}

// With `in_company`, it is one of several processes of a command.
void report_one(const fs::path& recording, reports::Symbolizer& symbolizer, bool briefly, bool in_company) {
  const reports::Report report{.processes = {reports::analyse_recording(recording, symbolizer)}};
  const reports::ProcessReport& process = report.processes.front();
  reports::Document summary = reports::printable_report(report).document(reports::Detail::kSummary);
  const fs::path json = fs::absolute(recording).replace_extension(".json");
  try {
    const std::string text = reports::to_json(report);
    refuse_to_pass_cap(recording, text.size());
    write_output(json, text);
    if (briefly && in_company && reports::is_bystander(process)) return;
    if (briefly) return print_line(process, json);
    summary.emplace_back(reports::Heading{"Report: " + as_seen_from_here(json)});
  } catch (const reports::InputError& error) {
    if (process.rank) return warn(reports::one_line_summary(process) + "; " + error.what());
    summary.emplace_back(reports::Alert{error.what(), "The recording is " + as_seen_from_here(recording)});
  }
  print_to_stderr(summary);
}

int report_all(const std::vector<fs::path>& recordings, bool briefly) {
  std::signal(SIGXFSZ, SIG_IGN);
  reports::Symbolizer symbolizer;
  int status = kFine;
  for (const fs::path& recording : recordings) {
    try {
      report_one(recording, symbolizer, briefly, recordings.size() > 1);
    } catch (const std::exception& error) {
      warn(error.what());
      status = kBadInput;
    }
  }
  return status;
}

}  // namespace

bool is_of_rank(const fs::path& recording) {
  const std::optional<recording::Process> process = reports::process_of(recording);
  return process && process->rank;
}

int report_at_exit(const std::vector<fs::path>& recordings) {
  constexpr size_t kMaxScreens = 4;
  return report_all(recordings,
                    recordings.size() > kMaxScreens || std::ranges::any_of(recordings, is_of_rank));
}

int report_briefly(const std::vector<fs::path>& recordings) { return report_all(recordings, true); }

}  // namespace gmt::cli
