// Reads the JSON reports of many ranks. Stacks are most of each and the same in all, so each is kept once.
#pragma once

#include <mutex>
#include <unordered_map>

#include "reports/model/origin.h"

namespace gmt::reports {

struct Report;

// Thread-safe.
class StackPool {
 public:
  SharedList<StackFrame> share(const std::vector<StackFrame>& frames);

 private:
  std::mutex mutex_;
  std::unordered_multimap<size_t, SharedList<StackFrame>> stacks_;  // By their hash.
};

// Thread-safe.
class ReportReader {
 public:
  // Nothing for JSON of any other kind. Throws InputError, as from_json does.
  std::optional<Report> read(std::string_view bytes);

 private:
  StackPool stacks_;
};

}  // namespace gmt::reports
