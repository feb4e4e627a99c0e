// Starts the processes of the documented cases under the tracer, and says on standard error how far it is.
#pragma once

#include <filesystem>
#include <vector>

namespace gmt::reports::cases {
struct Case;
}  // namespace gmt::reports::cases

namespace gmt::cli {

// Leaves each process's recording and JSON report in FOLDER/CASE. Returns whether every program succeeded.
// Throws if there is no GPU, or if a case's folder is in use.
bool record_cases(const std::vector<reports::cases::Case>& cases, const std::filesystem::path& folder);

}  // namespace gmt::cli
