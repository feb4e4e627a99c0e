// Reports get shared, so what looks like a secret never reaches the recording.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gmt::tracer {

// Masks the values of flags and variables with names such as "token", passwords in URLs, and well-known key
// shapes, also inside an argument that is itself a command line or JSON.
std::vector<std::string> mask_secrets(const std::vector<std::string>& arguments);

// The same for one variable's value.
std::string mask_secrets(std::string_view name, std::string_view value);

}  // namespace gmt::tracer
