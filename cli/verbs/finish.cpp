#include "cli/verbs/finish.h"

#include "cli/exit_report.h"

namespace gmt::cli {

int finish(const std::vector<std::filesystem::path>& recordings) { return report_at_exit(recordings); }

}  // namespace gmt::cli
