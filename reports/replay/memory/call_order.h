// Blocks are recorded as they happen and their call when it returns. This holds memory events back until
// their call is known and then lets them out in their true order, which a peak across threads depends on.
// The driver reuses a handle even within one call, so each block leaves here with a number that no other has.
#pragma once

#include <deque>
#include <memory>
#include <unordered_map>
#include <variant>
#include <vector>

#include "recording/records.h"

namespace gmt::reports {

// A call with all that it asked of the kernel driver.
struct WholeCall {
  recording::Call call;
  bool returned = false;  // If not, the recording ends inside the call and only `call.id` is known.
  std::vector<recording::Block> blocks;
  std::vector<uint64_t> freed;

  [[nodiscard]] bool frees(std::optional<uint64_t> handle) const;

  // The largest request that was refused.
  [[nodiscard]] std::optional<uint64_t> refused_bytes() const;
};

struct CallBegins {};
struct CallEnds {};

struct MemoryEvent {
  std::variant<CallBegins, recording::Block, recording::BlockFree, CallEnds, recording::Polling,
               recording::Witness, recording::Exiting>
      what;
  std::shared_ptr<const WholeCall> during;  // Null for the last three.
};

class CallOrder {
 public:
  void add(recording::Block block);
  void add(recording::BlockFree free);
  void add(const recording::Call& call);

  template <class Mark>
  void add_mark(const Mark& mark) {
    queue_.push_back({mark, nullptr});
  }

  // Nothing while the next event's call has not returned, unless the recording is `at_end`.
  std::optional<MemoryEvent> next(bool at_end);

 private:
  std::shared_ptr<WholeCall> open(uint64_t id);

  std::deque<MemoryEvent> queue_;
  std::unordered_map<uint64_t, std::shared_ptr<WholeCall>> open_;
  std::unordered_map<uint64_t, uint64_t> numbers_;  // Of the live blocks, by handle.
  uint64_t last_number_ = 0;
};

}  // namespace gmt::reports
