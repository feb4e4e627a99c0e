#pragma once

#include "reports/model/diff.h"

namespace gmt::reports {

// Puts a finished comparison into sentences, largest first.
std::vector<Effect> effects_of(const Comparison& comparison);

// "+10.2% (+9.1% to +11.3%)", without the interval if there is none.
std::string change_text(const TimeChange& time);

}  // namespace gmt::reports
