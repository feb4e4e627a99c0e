// How large the tracer's tables get. Every checkpoint carries them, so under a small size cap they are
// smaller.
#pragma once

#include <algorithm>
#include <cstdint>

namespace gmt::recording {

// Past this many, a kernel's further shapes are merged into one.
constexpr uint64_t max_shapes(uint64_t cap_bytes) {
  return std::clamp<uint64_t>(cap_bytes / 2048, 64, 32768);
}

// Of NVTX labels as they were given, and again of those with their ids folded.
constexpr uint64_t max_range_labels(uint64_t cap_bytes) {
  return std::clamp<uint64_t>(cap_bytes / 8192, 128, 4096);
}

}  // namespace gmt::recording
