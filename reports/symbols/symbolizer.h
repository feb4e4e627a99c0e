// Gives names to return addresses, from the binaries as they are on this machine.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "recording/records.h"
#include "reports/model/origin.h"

namespace gmt::reports {

// Keeps what it has read, so that the ranks of one job share the work. Thread-safe.
class Symbolizer {
 public:
  Symbolizer();
  ~Symbolizer();
  Symbolizer(const Symbolizer&) = delete;
  Symbolizer& operator=(const Symbolizer&) = delete;

  // At least one frame, and more for inlined calls. If the file is gone, or its build id is not the recorded
  // one, the frame has only module and offset: a name from another build would be a wrong one.
  const std::vector<StackFrame>& frames_at(const recording::Module& module, uint64_t return_address);

  // Calls `read` only for a stack that no process has had yet. `key` is all that tells stacks apart.
  Origin read_once(const std::string& key, const std::function<Origin()>& read);

 private:
  class Binary;
  std::mutex mutex_;
  std::map<std::pair<std::string, std::string>, std::unique_ptr<Binary>> binaries_;
  std::unordered_map<std::string, Origin> origins_;
};

}  // namespace gmt::reports
