// Whether a time changed. The unit of evidence is the run: launches in one process share its luck, in clocks,
// placement and neighbours, so their number says nothing about the next process.
#pragma once

#include <vector>

#include "reports/model/diff.h"

namespace gmt::reports {

// Gathers a diff's time comparisons, because how wide each interval must be depends on how many there are.
class TimeTests {
 public:
  // One positive value per run on each side. `result` must stay where it is until judge().
  void add(std::vector<double> before, std::vector<double> after, TimeChange& result);

  void judge();

 private:
  struct Test {
    TimeChange* result;
    double log_ratio;
    double standard_error;
    int degrees_of_freedom;
  };

  std::vector<Test> tests_;
};

// The t for which Student's distribution has `tail` of its weight outside -t to t.
double student_t(double tail, int degrees_of_freedom);

}  // namespace gmt::reports
