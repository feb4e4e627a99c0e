#pragma once

#include <initializer_list>

#include "reports/render/document.h"

namespace gmt::reports {
struct Kernel;
}  // namespace gmt::reports

namespace gmt::reports::html {

// A histogram of each kernel's times, small enough for a table's cell, all on one logarithmic scale. A null
// kernel leaves a gap.
Markup distributions(std::initializer_list<const Kernel*> kernels);

}  // namespace gmt::reports::html
