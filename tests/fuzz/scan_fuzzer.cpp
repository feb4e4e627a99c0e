// Gives the readers of `gpumemtrace audit` a file of any format. Every reader is reached from here.
#include <cstddef>
#include <cstdint>

#include "reports/audit/scan/scanner.h"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using gmt::scan::kMiB;
  constexpr gmt::scan::Limits kLimits{.cubin_bytes = kMiB,
                                      .stream_allowance_bytes = kMiB,
                                      .total_allowance_bytes = kMiB,
                                      .stream_bytes = 5 * kMiB,
                                      .entries = 200,
                                      .result_bytes = kMiB / 16};
  gmt::scan::scan_extent("input", gmt::scan::Extent{{reinterpret_cast<const char*>(data), size}}, kLimits);
  return 0;
}
