// What stays the same about a thing from one build, install or run to the next.
#pragma once

#include <string>
#include <string_view>

#include "reports/model/describe.h"

namespace gmt::reports {

struct ProcessReport;

// libcublas.so for libcublas.so.13.1.0.3; also without a wheel's hash and Python's ABI tag.
std::string library_identity(std::string_view file);

// Without the hashes and ABI tags that compilers and JITs put into generated names.
std::string kernel_identity(std::string_view name);

// Every absolute path in the text is cut down to its last part.
std::string without_folders(std::string_view text);

// The program's file name and its arguments, without folders.
std::string command_identity(const ProcessReport& process);

}  // namespace gmt::reports
