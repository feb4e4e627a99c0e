#pragma once

#include <fcntl.h>

#include <array>
#include <string>

#include "base/descriptor.h"

namespace gmt {

// Up to the first 64 KiB of a file such as those in /proc; empty if it cannot be read.
inline std::string read_small_file(const std::string& path) {
  constexpr size_t kMaxBytes = size_t{64} << 10U;
  const Descriptor file{open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  std::string text;
  std::array<char, 4096> buffer{};
  while (file && text.size() < kMaxBytes) {
    const ssize_t bytes = read(file.get(), buffer.data(), buffer.size());
    if (bytes <= 0) break;
    text.append(buffer.data(), static_cast<size_t>(bytes));
  }
  return text;
}

}  // namespace gmt
