// NVIDIA's container for the cubins and PTX of one module.
#pragma once

#include <vector>

#include "reports/audit/scan/budget.h"
#include "reports/audit/scan/extent.h"
#include "reports/audit/scan/scan.h"

namespace gmt::scan {

constexpr uint32_t kFatbinMagic = 0xBA55ED50;

struct FatbinEntry {
  enum class Packing { kPlain, kLz4, kZstd };

  bool is_ptx;  // Otherwise a cubin.
  Architecture architecture;
  Packing packing;
  Extent payload;
  uint64_t unpacked_bytes;
};

// The entries of any number of fatbins in a row, from their headers alone.
std::vector<FatbinEntry> list_fatbins(const Extent& fatbins, Budget& budget);

// Adds their architectures and kernels to `file`, in their order.
void read_fatbin_entries(const std::vector<FatbinEntry>& entries, Budget& budget, File& file);

}  // namespace gmt::scan
