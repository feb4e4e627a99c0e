// The kernels of a cubin, which is an ELF file of machine code for one architecture.
#pragma once

#include <vector>

#include "reports/audit/scan/budget.h"
#include "reports/audit/scan/elf_image.h"
#include "reports/audit/scan/scan.h"

namespace gmt::scan {

// For a cubin outside a fatbin. It does not say whether it is specific to a family.
Architecture architecture_of(const ElfImage& cubin);

std::vector<Kernel> read_kernels(const ElfImage& cubin, Architecture architecture, Budget& budget);

}  // namespace gmt::scan
