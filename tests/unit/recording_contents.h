// Reads a recording whole, for tests to look at.
#pragma once

#include <fstream>
#include <sstream>

#include "recording/reader.h"

namespace gmt::recording {

using Texts = std::vector<std::string>;

struct Contents {
  std::vector<Record> records;
  std::optional<std::string> damage;

  template <class Kind>
  [[nodiscard]] std::vector<Kind> all() const {
    std::vector<Kind> found;
    for (const Record& record : records) {
      if (const auto* held = std::get_if<Kind>(&record)) found.push_back(*held);
    }
    return found;
  }

  [[nodiscard]] Texts texts() const {
    Texts found;
    for (Text& text : all<Text>()) found.push_back(std::move(text.text));
    return found;
  }
};

inline Contents read_on(Reader& reader) {
  Contents contents;
  while (auto record = reader.next()) contents.records.push_back(std::move(*record));
  contents.damage = reader.damage();
  return contents;
}

inline Contents read_all(const std::string& bytes) {
  std::istringstream in{bytes};
  Reader reader{in};
  return read_on(reader);
}

// Empty if it is not.
inline std::string why_refused(const std::string& bytes) {
  try {
    read_all(bytes);
  } catch (const FormatError& error) {
    return error.what();
  }
  return "";
}

inline std::string bytes_of_file(const std::string& path) {
  std::ostringstream out;
  out << std::ifstream{path, std::ios::binary}.rdbuf();
  return out.str();
}

}  // namespace gmt::recording
