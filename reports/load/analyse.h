#pragma once

#include <istream>

#include "reports/model/report.h"
#include "reports/replay/listener.h"
#include "reports/symbols/symbolizer.h"

namespace gmt::reports {

// Replays a recording and adds the findings. Throws recording::FormatError if there is nothing to give.
ProcessReport analyse(std::istream& in, Symbolizer& symbolizer, Listener* listener = nullptr);

}  // namespace gmt::reports
