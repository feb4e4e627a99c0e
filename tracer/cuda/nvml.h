#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace gmt::tracer {

// What nvidia-smi would show for this process on a GPU. Nothing without NVML, and nothing in a container
// where it lists other pids or zero bytes.
std::optional<uint64_t> nvml_process_bytes(const std::string& uuid);

}  // namespace gmt::tracer
