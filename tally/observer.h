#pragma once

#include "recording/timings.h"

namespace gmt::tally {

struct LedgerChange;
struct RangeSpan;

// Is told of each event that a tally only adds up.
class Observer {
 public:
  virtual void on_timing(const recording::Timing& timing, recording::Id range) = 0;
  virtual void on_change(const LedgerChange& change) = 0;
  virtual void on_range(const RangeSpan& range) = 0;

 protected:
  ~Observer() = default;
};

}  // namespace gmt::tally
