#pragma once

#include "reports/render/printable.h"

namespace gmt::reports {

namespace cases {
struct Reproduction;
}  // namespace cases

// Each case with its question, figures and verdicts. It has no JSON form.
Printable printable_reproduction(const cases::Reproduction& reproduction);

}  // namespace gmt::reports
