// Charts of a few measured points.
#pragma once

#include "reports/cases/case.h"
#include "reports/render/document.h"

namespace gmt::reports::html {

// A figure that was measured once.
inline cases::Spread exactly(uint64_t figure) {
  const auto value = static_cast<double>(figure);
  return {value, value, value, 1};
}

// Curves where the points are a sweep, and bars where they are not. Series of one unit and like size share a
// panel.
Markup draw(const cases::Chart& chart);

}  // namespace gmt::reports::html
