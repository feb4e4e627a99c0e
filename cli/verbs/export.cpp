#include "cli/exit_status.h"
#include "cli/verbs/verbs.h"
#include "reports/export/csv.h"
#include "reports/export/folded.h"
#include "reports/export/perfetto.h"

namespace gmt::cli {
namespace {

std::string format_of(const ExportOptions& options) {
  if (!options.format.empty()) return options.format;
  const std::filesystem::path extension = options.file.extension();
  if (extension == ".json") return "perfetto";
  if (extension == ".csv" || extension == ".folded") return extension.string().substr(1);
  throw reports::InputError{"say what to write: --format perfetto, folded or csv"};
}

reports::TimeWindow window_of(const ExportOptions& options) {
  const auto nanoseconds = [](double seconds) {
    constexpr double kMaxSeconds = 1e10;
    if (seconds >= 0 && seconds <= kMaxSeconds) return static_cast<uint64_t>(seconds * 1e9);
    throw reports::InputError{"--from and --to take seconds since the first process began, such as 1.5"};
  };
  reports::TimeWindow window;
  if (options.from_s) window.from_ns = nanoseconds(*options.from_s);
  if (options.to_s) window.to_ns = nanoseconds(*options.to_s);
  if (window.from_ns >= window.to_ns) throw reports::InputError{"--to must be later than --from"};
  return window;
}

}  // namespace

int export_files(const ExportOptions& options) {
  const std::string format = format_of(options);
  if (!options.table.empty() && format != "csv") throw reports::InputError{"--table is for --format csv"};
  if ((options.from_s || options.to_s) && format != "perfetto")
    throw reports::InputError{"--from and --to are for --format perfetto"};
  const reports::TimeWindow window = window_of(options);
  refuse_to_replace_report(options.file);

  if (format == "folded") {
    const reports::Report report = reports::load_report(options.paths, warn, options.rank);
    stream_output(options.file, [&](const reports::Sink& sink) { reports::write_folded(report, sink); });
    return kFine;
  }
  const std::vector<reports::RecordingFile> recordings =
      reports::find_recordings(options.paths, warn, options.rank);
  stream_output(options.file, [&](const reports::Sink& sink) {
    if (format == "csv") return reports::write_csv(options.table, recordings, sink, warn);
    reports::write_perfetto(recordings, window, sink, warn);
  });
  return kFine;
}

}  // namespace gmt::cli
