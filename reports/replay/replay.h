#pragma once

#include <istream>

#include "reports/model/report.h"
#include "reports/replay/listener.h"
#include "reports/symbols/symbolizer.h"

namespace gmt::reports {

// All of a report but its findings, in one pass. One that is cut off or damaged gives all that comes before
// the damage, and is marked incomplete. Throws recording::FormatError if there is nothing to give.
ProcessReport replay(std::istream& in, Symbolizer& symbolizer, Listener* listener = nullptr);

}  // namespace gmt::reports
