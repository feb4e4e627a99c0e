// Reads the JSON reports of many ranks. Stacks are most of each and the same in all, so each is parsed once
// and kept once.
#pragma once

#include <mutex>
#include <unordered_map>

#include "reports/model/report.h"

namespace gmt::reports {

// Thread-safe.
class ReportReader {
 public:
  // Nothing unless the text is a sound report, laid out as gpumemtrace writes it. from_json takes any other,
  // and says what is wrong with it.
  std::optional<Report> read(std::string_view text);

 private:
  SharedList<StackFrame> stack_of(std::string_view text);

  std::mutex mutex_;
  std::unordered_map<std::string, SharedList<StackFrame>> stacks_;  // By their text.
};

}  // namespace gmt::reports
