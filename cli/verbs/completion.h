#pragma once

#include <string>
#include <vector>

#include "cli/usage.h"

namespace gmt::cli {

std::vector<std::string> shells();

// `shell` is one of those.
int completion(const Usage& usage, const std::string& shell);

}  // namespace gmt::cli
