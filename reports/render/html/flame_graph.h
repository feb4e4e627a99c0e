#pragma once

#include "reports/model/report.h"
#include "reports/render/html/page.h"

namespace gmt::reports::html {

// Who holds the peak, with callers above their calls. The full width stands for `width_bytes`.
Markup flame_graph(const DeviceReport& device, uint64_t width_bytes);

}  // namespace gmt::reports::html
