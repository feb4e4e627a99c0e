#pragma once

#include <string_view>

namespace gmt::tracer {

// Writes one line to standard error. Never throws and never raises a signal.
void warn(std::string_view message) noexcept;

// The same with no lock and no allocation. A very long message is cut.
void warn_from_signal_handler(std::string_view message) noexcept;

}  // namespace gmt::tracer
