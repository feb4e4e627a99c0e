#pragma once

#include <filesystem>
#include <vector>

namespace gmt::cli {

// For the library, at the traced program's exit.
int finish(const std::vector<std::filesystem::path>& recordings);

}  // namespace gmt::cli
