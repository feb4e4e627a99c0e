#include "reports/cases/units.h"

#include <fmt/format.h>

#include <cmath>

#include "reports/text/quantities.h"

namespace gmt::reports::cases {
namespace {

uint64_t whole(double value) { return static_cast<uint64_t>(std::llround(value)); }

std::string billions(double value) {
  return value < 99.95e9 ? fmt::format("{:.1f}", value / 1e9) : grouped(whole(value / 1e9));
}

}  // namespace

std::string figure_text(double value, Unit unit) {
  switch (unit) {
    case Unit::kBytes: return size_text(whole(value));
    case Unit::kNanoseconds: return time_text(value);
    case Unit::kBytesPerSecond: return billions(value) + " GB/s";
    case Unit::kReadsPerSecond: return billions(value) + " G/s";
    case Unit::kShare: return percent_text(value);
    case Unit::kCount: break;
  }
  return grouped(whole(value));
}

std::string spread_text(const Spread& spread, Unit unit) {
  std::string median = figure_text(spread.median, unit);
  const std::string low = figure_text(spread.low, unit);
  const std::string high = figure_text(spread.high, unit);
  if (low == high) return median;
  const std::string suffix = median.substr(median.find_last_of("0123456789") + 1);
  const auto shortened = [&](const std::string& text) {
    return text.ends_with(suffix) ? text.substr(0, text.size() - suffix.size()) : text;
  };
  return fmt::format("{} ({} to {})", median, shortened(low), shortened(high));
}

}  // namespace gmt::reports::cases
