// Finds the CPython interpreters that the process has loaded, without running any of their code.
#pragma once

#include <cstdint>
#include <vector>

#include "tracer/stacks/python_layout.h"

namespace gmt::tracer {

struct PythonRuntime {
  const PythonLayout* layout = nullptr;
  uintptr_t code_type = 0;
  // Neither needs the GIL.
  void* (*this_thread_state)() = nullptr;
  int (*is_finalizing)() = nullptr;
};

// Only those whose layout is known.
std::vector<PythonRuntime> python_runtimes();

}  // namespace gmt::tracer
