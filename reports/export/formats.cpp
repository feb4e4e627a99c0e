#include "reports/export/formats.h"

#include <array>

#include "reports/export/folded.h"
#include "reports/load/inputs.h"
#include "reports/load/recordings.h"
#include "reports/model/report.h"

namespace gmt::reports {
namespace {

ExportFormat::Write prepare_perfetto(const ExportRequest& request) {
  return [&request, recordings = find_recordings(request.paths, request.warn, request.rank)](
             const Sink& sink) { write_perfetto(recordings, request.window, sink, request.warn); };
}

ExportFormat::Write prepare_folded(const ExportRequest& request) {
  return [report = load_report(request.paths, request.warn, request.rank)](const Sink& sink) {
    write_folded(report, sink);
  };
}

ExportFormat::Write prepare_csv(const ExportRequest& request) {
  return [&request, recordings = find_recordings(request.paths, request.warn, request.rank)](
             const Sink& sink) { request.table.write(recordings, sink, request.warn); };
}

constexpr auto kExportFormats = std::to_array<ExportFormat>({
    {.name = "perfetto", .extension = ".json", .prepare = prepare_perfetto, .takes_window = true},
    {.name = "folded", .extension = ".folded", .prepare = prepare_folded},
    {.name = "csv", .extension = ".csv", .prepare = prepare_csv, .takes_table = true},
});

}  // namespace

std::span<const ExportFormat> export_formats() { return kExportFormats; }

}  // namespace gmt::reports
