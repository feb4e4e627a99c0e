// Tells a process from a later one with the same pid: the boot's id and the process's start time.
#pragma once

#include <cstdint>
#include <string>

namespace gmt {

// Empty if no such process runs.
std::string incarnation_of(uint32_t pid);

}  // namespace gmt
