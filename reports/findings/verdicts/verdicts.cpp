#include "reports/findings/verdicts/verdicts.h"

#include <algorithm>

#include "reports/findings/verdicts/allocation_churn.h"
#include "reports/findings/verdicts/failures.h"
#include "reports/findings/verdicts/refusals.h"
#include "reports/findings/verdicts/repeated_setup.h"
#include "reports/findings/verdicts/resource_growth.h"
#include "reports/findings/verdicts/tensor_growth.h"
#include "reports/frameworks/frameworks.h"

namespace gmt::reports {
namespace {

Count first_standing_shortage_ns(const ProcessReport& process) {
  Count first_ns;
  const auto note = [&](uint64_t time_ns) { first_ns = std::min(first_ns.value_or(time_ns), time_ns); };
  for (const FailedCall& failure : process.failed_calls) {
    if (failure.lacked_memory() && !failure.recovered && !failure.allocator) note(failure.first_ns);
  }
  for (const DeviceReport& device : process.devices) {
    for (const AllocatorReport& allocator : device.all_allocators()) {
      if (const RefusalReport* refusal = allocator.unrecovered_refusal()) note(refusal->cache.time_ns);
    }
  }
  return first_ns;
}

std::vector<Rising> without_verdict(std::span<const RisingSite> all_rising, const tally::Tally& all,
                                    CallSites& sites) {
  constexpr size_t kMostListed = 10;
  std::vector<Rising> listed;
  for (const RisingSite& rising : all_rising) {
    if (rising.grows || listed.size() == kMostListed) continue;
    const Id allocator = rising.site.allocator;
    const std::string kind =
        allocator == 0
            ? std::string{name_of(kind_of(rising.site.resource))}
            : item_name(all.catalog.texts.at(all.caches.all.at(allocator - 1).allocator.name).text);
    listed.push_back({kind, rising.site.device, rising.bytes, rising.count, rising.rise.steps,
                      sites.origin(rising.site.api, rising.stacks.front(), 0)});
  }
  return listed;
}

}  // namespace

void add_verdicts(const tally::Tally& all, CallSites& sites, ProcessReport& process) {
  process.failed_calls = report_failures(all, sites, process);
  report_refusals(all, sites, process);
  report_allocation_churn(all.memory, sites, process);

  // A leak can end when memory runs out, whatever the program does afterwards.
  const Count shortage_ns = first_standing_shortage_ns(process);
  std::vector<RisingSite> rising = rising_sites(all, sites, shortage_ns);
  if (shortage_ns && std::ranges::none_of(rising, &RisingSite::grows)) rising = rising_sites(all, sites);
  report_resource_growth(rising, all, sites, process);
  report_tensor_growth(rising, all, sites, process);
  process.repeated_setups = repeated_setups(all, sites, process.piles);
  process.rising = without_verdict(rising, all, sites);
}

}  // namespace gmt::reports
