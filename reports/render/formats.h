// The output formats. A new one is a row in formats.cpp.
#pragma once

#include <array>
#include <span>
#include <string_view>

#include "reports/json/json.h"
#include "reports/render/document.h"

namespace gmt::reports {

struct Printable;

// What the reader asked for, or can see. A format heeds what applies to it.
struct PrintStyle {
  Detail detail = Detail::kSummary;
  bool in_colour = false;
};

struct OutputFormat {
  std::string_view name;
  std::array<std::string_view, 2> extensions;  // A file that has one gets this format by default.
  void (*write)(const Printable& result, const PrintStyle& style, const Sink& sink);
};

// The first is the default, and is prose for a terminal.
std::span<const OutputFormat> output_formats();

}  // namespace gmt::reports
