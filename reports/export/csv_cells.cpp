#include "reports/export/csv_cells.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "reports/text/plain_text.h"

namespace gmt::reports::csv {
namespace {

bool starts_formula(std::string_view text) {
  constexpr std::array<std::string_view, 8> kSigns{"=", "+", "-", "@", "＝", "＋", "－", "＠"};
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  return std::ranges::any_of(kSigns, [&](std::string_view sign) { return text.starts_with(sign); });
}

// Spark escapes a quote with a backslash and the others by doubling it, so a cell has neither of its own.
std::string quote(std::string_view raw) {
  if (raw.empty()) return {};
  std::string text;
  for (size_t i = 0; i < raw.size(); ++i) {
    // Where the comma is the decimal sign, a spreadsheet starts a cell at each semicolon.
    if ((i == 0 || raw[i - 1] == ';') && starts_formula(raw.substr(i))) text += '\'';
    text += raw[i] == '"' ? "\\x22" : raw[i] == '\\' ? "\\x5c" : raw.substr(i, 1);
  }
  return '"' + plain_text(text) + '"';
}

void append_digits(const fmt::format_int& digits, std::string& line) {
  line.append(digits.data(), digits.size());
}

}  // namespace

void CellWriter::append(const Cell& cell, std::string& line) {
  if (const auto* count = std::get_if<uint64_t>(&cell)) append_digits(fmt::format_int{*count}, line);
  if (const auto* change = std::get_if<int64_t>(&cell)) append_digits(fmt::format_int{*change}, line);
  if (const auto* word = std::get_if<Word>(&cell)) line += word->text;
  if (const auto* text = std::get_if<std::string_view>(&cell)) line += quoted(*text);
  line += ',';
}

const std::string& CellWriter::quoted(std::string_view raw) {
  constexpr size_t kMaxRemembered = 10'000;
  if (const auto seen = quoted_.find(raw); seen != quoted_.end()) return seen->second;
  if (quoted_.size() == kMaxRemembered) quoted_.clear();
  return quoted_.emplace(raw, quote(raw)).first->second;
}

}  // namespace gmt::reports::csv
