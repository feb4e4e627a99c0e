#pragma once

#include "reports/json/json.h"

namespace gmt::reports {

struct Report;

// What each device held at its peak, as lines of `FRAME;FRAME;... BYTES`, which flame graph tools read.
void write_folded(const Report& report, const Sink& sink);

}  // namespace gmt::reports
