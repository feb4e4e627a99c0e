#pragma once

#include <array>
#include <cstdio>
#include <random>
#include <string>

namespace gmt {

// 16 hexadecimal digits.
inline std::string random_id() {
  std::random_device source;
  std::array<char, 17> digits{};
  std::snprintf(digits.data(), digits.size(), "%08x%08x", source(), source());
  return digits.data();
}

}  // namespace gmt
