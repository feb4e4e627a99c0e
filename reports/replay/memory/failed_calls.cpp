#include "reports/replay/memory/failed_calls.h"

#include <algorithm>

#include "reports/replay/memory/categories.h"
#include "reports/replay/work/launch_limits.h"

namespace gmt::reports {
namespace {

constexpr size_t kMaxKinds = 200;

bool lacked_device_memory(const recording::Call& call) {
  return lacked_memory(call) && call.resource != recording::Resource::kPinnedMemory;
}

std::vector<Holder> holders_in(const Balance& balance, CallSites& sites) {
  std::map<std::pair<Category, Text>, uint64_t> sums;
  for (const auto& [cause, amount] : balance)
    sums[{cause.category, sites.owner(cause.stack)}] += amount.held_bytes;
  std::vector<Holder> holders;
  for (const auto& [key, bytes] : sums) {
    if (bytes > 0) holders.push_back({key.first, key.second, bytes});
  }
  std::ranges::stable_sort(holders, std::greater{}, &Holder::bytes);
  return holders;
}

}  // namespace

void FailedCalls::add(const WholeCall& whole) {
  if (whole.call.error != 0) note_failure(whole);
  if (whole.call.result == 0 && whole.call.action == recording::Action::kAcquire && whole.call.bytes > 0)
    note_allocation(whole.call);
}

void FailedCalls::note_failure(const WholeCall& whole) {
  const recording::Call& call = whole.call;
  const Kind kind{call.api, call.result, call.shape};
  if (cases_.size() >= kMaxKinds && !cases_.contains(kind)) return;
  const auto [entry, is_new] = cases_.try_emplace(kind);
  Case& known = entry->second;
  if (is_new || known.recovered)
    known = {.whole = whole,
             .held = lacked_device_memory(call) ? memory_.balance(call.device.value_or(0)) : Balance{},
             .awaits_retry = lacked_memory(call) && call.bytes > 0};
  known.last_bytes = call.bytes;
  known.last_stack = call.stack;
}

// An allocator that empties its cache or backs off tries again at once: from the same place, or for a like
// size.
void FailedCalls::note_allocation(const recording::Call& call) {
  for (auto& [kind, known] : cases_) {
    if (!known.awaits_retry || known.whole.call.thread != call.thread) continue;
    known.awaits_retry = false;
    known.recovered =
        call.bytes >= known.last_bytes / 2 || (call.stack == known.last_stack && call.stack != 0);
  }
}

void FailedCalls::set_count(Id failure, uint64_t count) {
  const recording::Failure& kind = catalog_.failures.at(failure);
  counts_[{kind.api, kind.result, kind.shape}] = count;
}

std::vector<FailedCall> FailedCalls::report(CallSites& sites) const {
  std::vector<FailedCall> failures;
  for (const auto& [kind, example] : cases_) {
    const WholeCall& whole = example.whole;
    const recording::Call& call = whole.call;
    const auto count = counts_.find(kind);
    FailedCall failure{
        .error = catalog_.texts.at(call.error).text,
        .count = count == counts_.end() ? 1 : std::max<uint64_t>(count->second, 1),
        .first_ns = call.start_ns,
        .device = call.device,
        .kernel = catalog_.kernel_name(catalog_.kernel_of(call)),
        .requested_bytes = call.action == recording::Action::kAcquire ? known(call.bytes) : std::nullopt,
        .refused_bytes = whole.refused_bytes(),
        .free_bytes = lacked_device_memory(call) ? call.free_after_bytes : std::nullopt,
        .recovered = example.recovered,
        .holders = holders_in(example.held, sites),
        .origin = sites.origin(call)};
    if (const recording::Shape* shape = catalog_.shapes.find(call.shape)) {
      if (const auto broken = broken_limit(*shape, catalog_.gpu(shape->device))) {
        failure.reason = broken->arithmetic;
        failure.remedy = broken->remedy;
      }
    }
    failures.push_back(std::move(failure));
  }
  std::ranges::stable_sort(failures, {}, &FailedCall::first_ns);
  return failures;
}

}  // namespace gmt::reports
