// A page of output before it has a format. Its strings are raw: the printer of each format escapes them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <variant>
#include <vector>

namespace gmt::reports {

struct Heading {
  std::string text;
};

struct Paragraph {
  std::string text;
  bool joins_next = false;  // It introduces what follows, with no gap between.
};

// Something that the reader must not miss.
struct Alert {
  std::string text;
  std::string advice;
};

struct Bullets {
  std::vector<std::string> items;
};

struct Column {
  enum class Kind : uint8_t { kText, kNumber, kCode };
  std::string title;
  Kind kind = Kind::kText;
};

inline constexpr auto kNumberColumn = Column::Kind::kNumber;
inline constexpr auto kCodeColumn = Column::Kind::kCode;

// A table whose columns have no titles belongs to the paragraph before it.
struct Grid {
  std::vector<Column> columns;
  std::vector<std::vector<std::string>> rows;
};

using Document = std::vector<std::variant<Heading, Paragraph, Alert, Bullets, Grid>>;

inline void append(Document& document, const Document& more) {
  document.insert(document.end(), more.begin(), more.end());
}

enum class Detail : uint8_t {
  kSummary,  // One screen, with the biggest surprise first.
  kFull,
  kPage,  // As much, less what an HTML page draws for itself.
};

template <class T>
std::span<const T> shown(const std::vector<T>& items, size_t in_summary, Detail detail) {
  return std::span{items}.first(detail == Detail::kSummary ? std::min(items.size(), in_summary)
                                                           : items.size());
}

}  // namespace gmt::reports
