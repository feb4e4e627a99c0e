// Sizes as people type them.
#pragma once

#include <algorithm>
#include <cctype>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace gmt {

// For a unit in lower case. As in nvidia-smi, mb is 1,048,576 bytes.
inline std::optional<double> bytes_per(std::string_view unit) {
  if (unit == "b" || unit == "bytes") return 1;
  const size_t power = unit.empty() ? std::string_view::npos : std::string_view{"kmgt"}.find(unit[0]);
  if (power == std::string_view::npos || (unit.size() > 1 && unit.substr(1) != "b" && unit.substr(1) != "ib"))
    return std::nullopt;
  return static_cast<double>(uint64_t{1} << (10 * (power + 1)));
}

// A number and its unit, in any case and with any blanks.
inline std::optional<uint64_t> parse_size(std::string_view given) {
  std::string text;
  for (const unsigned char c : given) {
    if (std::isspace(c) == 0) text += static_cast<char>(std::tolower(c));
  }
  // By hand, because parsing a double would make the library need libm.
  const size_t unit_at = text.find_first_not_of("0123456789.");
  const size_t point = std::min(text.find('.'), unit_at);
  if (unit_at == 0 || unit_at == std::string::npos || text.find('.', point + 1) < unit_at)
    return std::nullopt;
  double number = 0;
  double divisor = 1;
  for (size_t i = 0; i < unit_at; ++i) {
    if (i != point) number = 10 * number + (text[i] - '0');
    if (i > point) divisor *= 10;
  }
  const std::optional<double> factor = bytes_per(std::string_view{text}.substr(unit_at));
  constexpr double kLargestBytes = 1e18;
  if (!factor || !(number / divisor * *factor < kLargestBytes)) return std::nullopt;
  return static_cast<uint64_t>(number / divisor * *factor);
}

}  // namespace gmt
