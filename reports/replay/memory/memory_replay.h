// Replays a process's memory events into a ledger per device.
#pragma once

#include <map>
#include <unordered_map>

#include "reports/replay/call_sites.h"
#include "reports/replay/event_feed.h"
#include "reports/replay/memory/call_order.h"
#include "reports/replay/memory/ledger.h"
#include "reports/replay/memory/local_pools.h"
#include "reports/replay/memory/piles.h"
#include "reports/replay/memory/polled_memory.h"
#include "reports/replay/memory/requests.h"

namespace gmt::reports {

struct ProcessReport;

class MemoryReplay {
 public:
  // `feed` may be null.
  MemoryReplay(const Catalog& catalog, Piles& piles, EventFeed* feed);
  MemoryReplay(const MemoryReplay&) = delete;
  MemoryReplay& operator=(const MemoryReplay&) = delete;

  void apply(const MemoryEvent& event);

  [[nodiscard]] Balance balance(uint32_t ordinal) const;

  // Fills in the devices, and the peaks of managed and pinned memory.
  void report(CallSites& sites, ProcessReport& process) const;

 private:
  struct Device {
    Ledger ledger;
    std::optional<Balance> at_exit;
    Text polled_reason;
    PolledMemory polled;
    Count witness_bytes;
    std::optional<int64_t> unexplained_bytes;
    std::vector<std::pair<Resize, Cause>> resizes;
    uint64_t omitted_resizes = 0;
  };
  struct HeldBlock {
    uint32_t device;
    Cause cause;
    uint64_t bytes;
    uint64_t requested_bytes;  // Of a graph's allocation nodes, which have no handle to be freed by.
  };
  struct HighWater {
    uint64_t now_bytes = 0;
    uint64_t peak_bytes = 0;
  };

  void on(CallBegins, const WholeCall* whole);
  void on(const recording::Block& block, const WholeCall* whole);
  void on(const recording::BlockFree& free, const WholeCall* whole);
  void on(CallEnds, const WholeCall* whole);
  void on(const recording::Polling& polling, const WholeCall* whole);
  void on(const recording::Witness& witness, const WholeCall* whole);
  void on(const recording::Exiting& exiting, const WholeCall* whole);

  Device& device_at(uint32_t ordinal);
  void count_request(const Request& request, int sign, uint64_t time_ns);
  void add_resize(const recording::Call& call, Resize resize);
  [[nodiscard]] Cause cause_of(const recording::Call& call) const;
  uint32_t device_asked(const WholeCall& whole);
  uint32_t device_of(const recording::Block& block, const recording::Call& call);

  const Catalog& catalog_;
  Piles& piles_;
  EventFeed* feed_;
  LocalPools pools_{catalog_};
  Requests requests_;
  std::map<uint32_t, Device> devices_;
  std::map<uint32_t, uint32_t> ordinals_;  // By the kernel driver's number for the GPU.
  std::unordered_map<uint64_t, HeldBlock> blocks_;
  std::map<uint64_t, uint32_t> memory_pool_devices_;
  // The blocks to come whose call does not tell their category.
  std::unordered_map<uint64_t, Category> foretold_;
  // From a call to what its blocks have yet to cover.
  std::unordered_map<uint64_t, uint64_t> graph_requests_;
  HighWater managed_;
  HighWater pinned_;
};

}  // namespace gmt::reports
