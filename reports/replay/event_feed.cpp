#include "reports/replay/event_feed.h"

#include "reports/replay/work/kernels.h"

namespace gmt::reports {

std::string_view EventFeed::kernel_name(Id name) {
  const auto [entry, is_new] = kernel_names_.try_emplace(name);
  if (is_new) entry->second = catalog_.kernel_name(name).value_or("");
  return entry->second;
}

void EventFeed::tell(const recording::Timing& timing, Id range) {
  const recording::Activity& activity = catalog_.activities.at(timing.activity);
  const bool is_kernel = activity.kind == recording::Activity::Kind::kKernel;
  const bool has_range = range != 0 && range != RangeRuns::kMixed;
  listener_.on_work(
      {kind_name(activity.kind),
       is_kernel ? kernel_name(activity.name) : std::string_view{catalog_.texts.at(activity.name).text},
       has_range ? std::string_view{catalog_.texts.at(range).text} : std::string_view{}, activity, timing});
}

void EventFeed::tell(uint32_t device, const Ledger& ledger, const LedgerChange& change) {
  const Cause& cause = change.cause;
  const auto [entry, is_new] = origins_.try_emplace({cause.api, cause.stack, cause.range});
  if (is_new) entry->second = sites_.origin(cause.api, cause.stack, cause.range);
  listener_.on_memory({change.time_ns, device, cause.category, change.held_bytes, change.requested_bytes,
                       ledger.total().held_bytes, ledger.history().held_bytes(cause.category),
                       kernel_name(cause.kernel), entry->second});
}

}  // namespace gmt::reports
