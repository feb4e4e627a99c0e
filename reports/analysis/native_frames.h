// Whose code a native frame is. None of this needs debug information.
#pragma once

#include <string>

#include "reports/model/origin.h"

namespace gmt::reports {

bool is_cuda_itself(const Text& module);

// cudaMalloc for cudaMalloc, cudaLaunchKernel for __cudaLaunchKernel_ptsz; nothing for any other function.
Text runtime_name(const StackFrame& frame);

// The runtime, its templates, and the launch stubs that nvcc writes.
bool is_toolkit_code(const StackFrame& frame);

// That, NVIDIA's libraries, and the templates that are compiled into the program: Thrust's, CUB's, Kokkos's
// and the standard library's.
bool is_toolkits(const StackFrame& frame);

bool is_a_threads_start(const StackFrame& frame);
bool has_line_to_open(const StackFrame& frame);

// Equal for the copies that a compiler makes of one call: its line, or else its function, or else its
// address.
std::string call_key(const StackFrame& frame);

}  // namespace gmt::reports
