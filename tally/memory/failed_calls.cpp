#include "tally/memory/failed_calls.h"

#include <algorithm>

#include "tally/memory/categories.h"

namespace gmt::tally {
namespace {

constexpr size_t kMaxKinds = 200;

}  // namespace

bool lacked_device_memory(const recording::Call& call) {
  return lacked_memory(call) && call.resource != recording::Resource::kPinnedMemory;
}

void FailedCalls::add(const WholeCall& whole, const Memory& memory) {
  if (whole.call.error != 0) note_failure(whole, memory);
  if (whole.call.result == 0 && whole.call.action == recording::Action::kAcquire && whole.call.bytes > 0)
    note_allocation(whole.call);
}

void FailedCalls::note_failure(const WholeCall& whole, const Memory& memory) {
  const recording::Call& call = whole.call;
  const Kind kind{call.api, call.result, call.shape};
  if (cases.size() >= kMaxKinds && !cases.contains(kind)) {
    has_more_kinds = true;
    return;
  }
  const auto [entry, is_new] = cases.try_emplace(kind);
  Case& known = entry->second;
  if (is_new || known.recovered)
    known = {.whole = whole,
             .held = lacked_device_memory(call) ? memory.balance(call.device.value_or(0)) : Balance{},
             .awaits_retry = lacked_memory(call) && call.bytes > 0};
  known.bytes = call.bytes;
  known.stack = call.stack;
}

// An allocator that empties its cache or backs off tries again at once: from the same place, or for a like
// size.
void FailedCalls::note_allocation(const recording::Call& call) {
  for (auto& [kind, known] : cases) {
    if (!known.awaits_retry || known.whole.call.thread != call.thread) continue;
    known.awaits_retry = false;
    known.recovered = call.bytes >= known.bytes / 2 || (call.stack == known.stack && call.stack != 0);
  }
}

}  // namespace gmt::tally
