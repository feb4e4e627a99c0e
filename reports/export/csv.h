// Tidy tables: one row per event, one value per cell, and no cell that a spreadsheet would run.
#pragma once

#include "reports/json/json.h"
#include "reports/load/recordings.h"

namespace gmt::reports {

// `table` is launches, memory or ranges.
void write_csv(std::string_view table, std::span<const RecordingFile> recordings, const Sink& sink,
               const Warn& warn);

}  // namespace gmt::reports
