// One value per cell, and no cell that a spreadsheet would run.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <variant>

namespace gmt::reports::csv {

// A fixed word of ours, which needs no quotes.
struct Word {
  std::string_view text;
};

// Nothing, a count, a change, a word, or text from the traced program.
using Cell = std::variant<std::monostate, uint64_t, int64_t, Word, std::string_view>;

class CellWriter {
 public:
  // With a comma after it.
  void append(const Cell& cell, std::string& line);

 private:
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  const std::string& quoted(std::string_view raw);

  std::unordered_map<std::string, std::string, Hash, std::equal_to<>> quoted_;  // Names repeat, and are long.
};

}  // namespace gmt::reports::csv
