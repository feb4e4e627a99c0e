// What one file may cost, with all that is nested in it. docs/reference.md states these limits.
#pragma once

#include <atomic>
#include <cstdint>

namespace gmt::scan {

constexpr uint64_t kMiB = uint64_t{1} << 20;
constexpr uint64_t kMaxNameBytes = uint64_t{64} << 10;
constexpr uint64_t kMaxTableBytes = 128 * kMiB;
constexpr uint64_t kMaxTableRows = 1'000'000;
constexpr uint64_t kMaxExpansionRatio = 100;  // NVIDIA's libraries reach about 10.
constexpr int kMaxDepth = 8;

// The fuzzers lower these, to reach them in few steps.
struct Limits {
  uint64_t cubin_bytes = 384 * kMiB;
  uint64_t stream_allowance_bytes = 64 * kMiB;   // On top of the ratio, for one compressed file or member.
  uint64_t total_allowance_bytes = 1024 * kMiB;  // Likewise, for all of them and the cubins together.
  uint64_t stream_bytes = 16384 * kMiB;
  uint64_t entries = 500'000;
  uint64_t result_bytes = 256 * kMiB;
};

// Each `spend` throws a Refusal if too little is left, and then takes nothing: other members may still fit.
class Budget {
 public:
  Budget(uint64_t file_bytes, const Limits& limits);

  void spend_entry();
  void spend_expansion(uint64_t bytes);
  void spend_result(uint64_t bytes);  // Safe from any thread.

  void check_cubin(uint64_t bytes) const;
  void check_stream(uint64_t compressed_bytes, uint64_t expanded_bytes) const;

 private:
  Limits limits_;
  uint64_t max_expanded_bytes_;
  uint64_t expanded_bytes_ = 0;
  uint64_t entries_ = 0;
  std::atomic<uint64_t> result_bytes_ = 0;
};

}  // namespace gmt::scan
