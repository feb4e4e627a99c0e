#include "reports/load/analyse.h"

#include "reports/findings/findings.h"
#include "reports/replay/replay.h"

namespace gmt::reports {

ProcessReport analyse(std::istream& in, Symbolizer& symbolizer, Listener* listener) {
  ProcessReport process = Replay{in, symbolizer, listener}.report();
  add_findings(process);
  if (listener != nullptr) listener->end(process);
  return process;
}

}  // namespace gmt::reports
