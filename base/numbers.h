#pragma once

#include <cstdint>
#include <optional>

namespace gmt {

inline constexpr uint64_t kMiB = uint64_t{1} << 20U;

using Count = std::optional<uint64_t>;

// A recording has an empty text or a zero where a report has null.
template <class T>
std::optional<T> known(const T& value) {
  return value == T{} ? std::nullopt : std::optional{value};
}

inline int64_t difference(uint64_t after, uint64_t before) { return static_cast<int64_t>(after - before); }

inline uint64_t magnitude(int64_t number) {
  return number < 0 ? 0 - static_cast<uint64_t>(number) : static_cast<uint64_t>(number);
}

}  // namespace gmt
