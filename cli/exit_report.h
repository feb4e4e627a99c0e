// What is said when a traced program has ended, by `run` and by `finish`.
#pragma once

#include <filesystem>
#include <vector>

namespace gmt::cli {

bool is_of_rank(const std::filesystem::path& recording);

// Writes the JSON reports, prints the summaries and returns the exit status. A rank gets one line, and so
// does each of many processes.
int report_at_exit(const std::vector<std::filesystem::path>& recordings);

// The same with only a line a process.
int report_briefly(const std::vector<std::filesystem::path>& recordings);

}  // namespace gmt::cli
