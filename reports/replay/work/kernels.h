// Joins the launches that the hooks counted with the times that CUPTI gave.
#pragma once

#include <map>
#include <vector>

#include "reports/replay/call_sites.h"
#include "reports/replay/event_feed.h"
#include "reports/replay/work/histogram.h"
#include "reports/replay/work/range_runs.h"

namespace gmt::reports {

std::string_view kind_name(recording::Activity::Kind kind);

class Kernels {
 public:
  // `feed` may be null.
  Kernels(const Catalog& catalog, EventFeed* feed) : catalog_{catalog}, feed_{feed} {}

  void add(const recording::Timings& batch);
  void add(const recording::Call& call);
  void add(const recording::RangeRun& run) { ranges_.add(run); }
  void add(const recording::Counter& counter);
  void set_sampled();

  [[nodiscard]] Count first_launch_ns() const;

  // When the last timed work ended.
  [[nodiscard]] uint64_t end_ns() const { return end_ns_; }

  [[nodiscard]] std::vector<Kernel> kernels(CallSites& sites) const;
  [[nodiscard]] std::vector<Transfer> transfers() const;

 private:
  struct Timed {
    std::map<Id, Histogram> by_range;
    uint64_t bytes = 0;
  };

  const Catalog& catalog_;
  EventFeed* feed_;
  RangeRuns ranges_{catalog_};
  size_t histograms_ = 0;
  std::vector<Timed> timed_;  // By activity, from 0.
  std::map<Id, uint64_t> launches_;
  std::map<Id, recording::Call> first_launches_;  // By the kernel's name.
  uint64_t end_ns_ = 0;
  bool sampled_ = false;
};

}  // namespace gmt::reports
