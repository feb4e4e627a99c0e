// Walks the members of archives. A member's name is only ever a label: nothing is written under it.
#pragma once

#include <functional>
#include <string_view>

#include "reports/audit/scan/budget.h"
#include "reports/audit/scan/extent.h"

namespace gmt::scan {

// The visitor calls `open` itself, so that a refusal from there is the member's and not the archive's.
using VisitMember = std::function<void(std::string_view name, const std::function<Extent()>& open)>;

void walk_ar(const Extent& archive, Budget& budget, const VisitMember& visit);
void walk_tar(const Extent& archive, Budget& budget, const VisitMember& visit);
void walk_zip(const Extent& archive, Budget& budget, const VisitMember& visit);

}  // namespace gmt::scan
