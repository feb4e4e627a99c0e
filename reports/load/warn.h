#pragma once

#include <functional>
#include <string>

namespace gmt::reports {

// Is told of what is skipped or lacking while the work goes on.
using Warn = std::function<void(const std::string&)>;

}  // namespace gmt::reports
