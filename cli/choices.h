// From a table whose rows have a `name` to the command line, and back.
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace gmt::cli {

std::vector<std::string> choices_in(const auto& table) {
  std::vector<std::string> names;
  names.reserve(table.size());
  for (const auto& row : table) names.emplace_back(row.name);
  return names;
}

// The first row for an empty name. The parser has refused any that is no choice.
const auto& row_named(std::string_view name, const auto& table) {
  for (const auto& row : table) {
    if (name.empty() || row.name == name) return row;
  }
  throw std::logic_error{std::string{name} + " is not a choice"};
}

// "a, b or c"
inline std::string one_of(const std::vector<std::string>& words) {
  std::string text;
  for (size_t i = 0; i < words.size(); ++i)
    text += (i == 0 ? "" : i + 1 == words.size() ? " or " : ", ") + words[i];
  return text;
}

}  // namespace gmt::cli
