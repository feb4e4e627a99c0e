// Tidy tables, with one row per event. A new table or column is a row in csv.cpp.
#pragma once

#include <span>
#include <string_view>

#include "reports/json/json.h"
#include "reports/load/warn.h"

namespace gmt::reports {

struct RecordingFile;

struct CsvTable {
  std::string_view name;
  void (*write)(std::span<const RecordingFile> recordings, const Sink& sink, const Warn& warn);
};

// The first is the default.
std::span<const CsvTable> csv_tables();

}  // namespace gmt::reports
