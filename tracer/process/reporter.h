#pragma once

#include <filesystem>
#include <string>

namespace gmt::tracer {

// Has the gpumemtrace program that is installed beside `library` write the report and print the summary, or
// else prints the command that would. That is also what it does if the report takes too long. The program
// sees no SIGCHLD, and no child in its own calls to wait.
void report_at_exit(const std::filesystem::path& library, const std::string& recording);

// The message that gives that command.
std::string how_to_report(const std::string& recording);

}  // namespace gmt::tracer
