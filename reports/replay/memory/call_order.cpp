#include "reports/replay/memory/call_order.h"

#include <algorithm>

namespace gmt::reports {

bool WholeCall::frees(std::optional<uint64_t> handle) const {
  return std::ranges::find(freed, handle) != freed.end();
}

std::optional<uint64_t> WholeCall::refused_bytes() const {
  std::optional<uint64_t> largest;
  for (const recording::Block& block : blocks) {
    if (block.status != 0 && block.bytes > largest) largest = block.bytes;
  }
  return largest;
}

std::shared_ptr<WholeCall> CallOrder::open(uint64_t id) {
  std::shared_ptr<WholeCall>& whole = open_[id];
  if (!whole) {
    whole = std::make_shared<WholeCall>(WholeCall{{.id = id}});
    queue_.push_back({CallBegins{}, whole});
  }
  return whole;
}

void CallOrder::add(recording::Block block) {
  const uint64_t number = ++last_number_;
  if (block.status == 0) {
    add(recording::BlockFree{block.call, block.handle, block.time_ns});  // In case its last free went unseen.
    numbers_[block.handle] = number;
  }
  block.handle = number;
  const auto whole = open(block.call);
  whole->blocks.push_back(block);
  queue_.push_back({block, whole});
}

void CallOrder::add(recording::BlockFree free) {
  const auto number = numbers_.extract(free.handle);
  if (!number) return;
  free.handle = number.mapped();
  const auto whole = open(free.call);
  whole->freed.push_back(free.handle);
  queue_.push_back({free, whole});
}

void CallOrder::add(const recording::Call& call) {
  const auto whole = open(call.id);
  whole->call = call;
  whole->returned = true;
  queue_.push_back({CallEnds{}, whole});
  open_.erase(call.id);
}

std::optional<MemoryEvent> CallOrder::next(bool at_end) {
  // A thread can hang inside a call for the rest of a long run.
  constexpr size_t kMaxHeldBack = 200'000;
  if (queue_.empty()) return std::nullopt;
  const WholeCall* whole = queue_.front().during.get();
  if (whole != nullptr && !whole->returned && !at_end && queue_.size() < kMaxHeldBack) return std::nullopt;
  MemoryEvent event = std::move(queue_.front());
  queue_.pop_front();
  return event;
}

}  // namespace gmt::reports
