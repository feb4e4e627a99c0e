#pragma once

#include <zstd.h>

#include <cstdlib>
#include <memory>

#include "reports/audit/scan/fatbin.h"

namespace gmt::scan {

// Decompresses one cubin after another into the same memory: faulting in fresh pages for each would take
// longer than the decompression.
class CubinUnpacker {
 public:
  explicit CubinUnpacker(uint64_t largest_bytes) : capacity_bytes_{largest_bytes} {}

  // Valid until the next call.
  Extent unpack(const FatbinEntry& cubin);

 private:
  char* buffer();
  ZSTD_DCtx* zstd();

  uint64_t capacity_bytes_;
  std::unique_ptr<char, decltype(&std::free)> buffer_{nullptr, std::free};
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> zstd_{nullptr, ZSTD_freeDCtx};
};

}  // namespace gmt::scan
