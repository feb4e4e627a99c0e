#include "reports/export/folded.h"

#include <algorithm>
#include <map>

#include "reports/export/piecewise.h"
#include "reports/summary/holders.h"
#include "reports/text/names.h"
#include "reports/text/plain_text.h"

namespace gmt::reports {
namespace {

// The format has no escapes.
std::string frame_text(std::string_view name) {
  std::string text = plain_text(name);
  std::ranges::replace(text, ';', ',');
  return text;
}

}  // namespace

void write_folded(const Report& report, const Sink& sink) {
  Piecewise out{sink};
  for (const ProcessReport& process : report.processes) {
    for (const DeviceReport& device : process.devices) {
      std::map<std::string, uint64_t> stacks;
      for (const LedgerLine& line : device.ledger) {
        std::string stack;
        for (const std::string& name : holder_path(line)) stack += ";" + frame_text(name);
        if (line.bytes > 0) stacks[stack] += line.bytes;
      }
      const std::string name =
          frame_text(process_name(process.program, process.rank, process.host, process.pid));
      for (const auto& [stack, bytes] : stacks)
        out.print("{};GPU {}{} {}\n", name, device.ordinal, stack, bytes);
    }
  }
  out.flush();
}

}  // namespace gmt::reports
