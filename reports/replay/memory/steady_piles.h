// Finds what piles up: places that go on making more than they destroy for as long as the program works. What
// is made at the start and kept, a cache that fills and then stays, or what one phase gives back before the
// next, is no pile.
#pragma once

#include "reports/model/trouble.h"
#include "reports/replay/call_sites.h"
#include "tally/memory/piles.h"

namespace gmt::reports {

// The program worked from its first launch, if it had one, to `work_end_ns` or its last allocation.
std::vector<Pile> steady_piles(const tally::Piles& all, Count first_launch_ns, uint64_t work_end_ns,
                               CallSites& sites);

}  // namespace gmt::reports
