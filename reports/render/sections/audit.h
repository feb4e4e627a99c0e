#pragma once

#include "reports/render/printable.h"

namespace gmt::reports {

struct Audit;
struct Ranking;

Printable printable_audit(const Audit& audit, const Ranking& ranking);

}  // namespace gmt::reports
