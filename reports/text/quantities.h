// Numbers as people read them, the same in every locale.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace gmt::reports {

inline constexpr uint64_t kMiB = uint64_t{1} << 20U;

// 1,234,567
std::string grouped(uint64_t number);

// "1 launch", "2 launches". Without `plural`, an s is added.
std::string counted(uint64_t number, std::string_view singular, std::string_view plural = {});

// MiB from 1 MiB up, as nvidia-smi counts, with a decimal only where it says something; bytes below that.
std::string size_text(uint64_t bytes);
std::string size_change_text(int64_t bytes);

// Three significant digits, in ns, us, ms or s.
std::string time_text(double ns);
inline std::string time_text(uint64_t ns) { return time_text(static_cast<double>(ns)); }

// Rounded to a whole percent.
std::string percent_text(double share);

inline double share_of(uint64_t part, uint64_t whole) {
  return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

inline int64_t difference(uint64_t after, uint64_t before) { return static_cast<int64_t>(after - before); }

inline uint64_t magnitude(int64_t number) {
  return number < 0 ? 0 - static_cast<uint64_t>(number) : static_cast<uint64_t>(number);
}

}  // namespace gmt::reports
