// Finds what piles up: places that go on making more than they destroy for as long as the program works. What
// is made at the start and kept, a cache that fills and then stays, or what one phase gives back before the
// next, is no pile.
#pragma once

#include <map>
#include <tuple>
#include <vector>

#include "reports/model/trouble.h"
#include "reports/replay/call_sites.h"
#include "reports/replay/memory/requests.h"

namespace gmt::reports {

class Piles {
 public:
  void add(const Request& request, int sign, uint64_t time_ns);
  void add_held(const Cause& cause, int64_t bytes);

  void note_shortage(uint64_t time_ns) { shortage_ns_ = time_ns; }

  // What is destroyed from here on is the exit's doing.
  void stop() { stopped_ = true; }

  // The program worked from its first launch, if it had one, to `work_end_ns` or its last allocation.
  [[nodiscard]] std::vector<Pile> report(Count first_launch_ns, uint64_t work_end_ns, CallSites& sites) const;

 private:
  struct Place {
    Cause cause;
    Pile pile;
    uint64_t bytes = 0;
    uint64_t step = 1;
    uint64_t thread_launches = 0;
    std::vector<uint64_t> high_times_ns;  // When the count reached each multiple of `step`.
    Count given_back_ns;                  // Since when the count has been under half its peak.
  };
  struct Held {
    uint64_t now_bytes = 0;
    uint64_t peak_bytes = 0;
  };

  static bool is_steady(const Place& place, uint64_t begin_ns, uint64_t end_ns);

  std::map<std::tuple<recording::Resource, Id, Id>, Place> places_;
  std::map<std::pair<Id, Id>, Held> held_;  // By function and stack.
  uint64_t last_made_ns_ = 0;
  Count shortage_ns_;
  bool stopped_ = false;
};

}  // namespace gmt::reports
