#pragma once

#include <string>

namespace gmt::reports {

// Returns the name unchanged if it is not mangled, or if it would expand to more than 64 KiB.
std::string demangle(const std::string& name);

}  // namespace gmt::reports
