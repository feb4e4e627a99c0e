// What a recording says about its process.
#pragma once

#include <string>
#include <vector>

#include "recording/records.h"

namespace gmt::tracer {

// NAME=VALUE entries.
std::vector<std::string> current_environment();

std::vector<std::string> thread_names();

// The target of /proc/self/exe.
std::string executable_path();

bool is_rank(const std::vector<std::string>& environment);

recording::Process describe_process(const std::vector<std::string>& environment, const std::string& run);

// gpumemtrace-PROGRAM-HOST-PID-TIME, safe as a file name and in a shell.
std::string file_stem(const recording::Process& process);

}  // namespace gmt::tracer
