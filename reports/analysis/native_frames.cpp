#include "reports/analysis/native_frames.h"

#include <fmt/format.h>

#include "reports/frameworks/frames.h"
#include "reports/frameworks/frameworks.h"
#include "reports/text/names.h"

namespace gmt::reports {

bool is_cuda_itself(const Text& module) {
  return starts_with_any(module, {"libcuda.so", "libcudart", "libcupti", "libgpumemtrace"});
}

Text runtime_name(const StackFrame& frame) {
  if (!frame.function || is_python(frame)) return std::nullopt;
  std::string_view name = *frame.function;
  if (name.starts_with("__")) name.remove_prefix(2);
  if (!name.starts_with("cuda") || name.size() < 5 || name[4] < 'A' || name[4] > 'Z') return std::nullopt;
  if (name.find_first_of("(<:") != std::string_view::npos) return std::nullopt;
  return std::string{name.substr(0, name.find('_'))};
}

bool is_toolkit_code(const StackFrame& frame) {
  return runtime_name(frame) || is_cuda_itself(frame.module) ||
         has_any_part(frame.function.value_or(""), {"__device_stub_", "libcudart_static_", "cudaError cuda",
                                                    "__cudaLaunchKernel_helper"}) ||
         has_any_part(frame.file.value_or(""), {"/cuda_runtime", "/crt/", ".cudafe1.stub."});
}

bool is_toolkits(const StackFrame& frame) {
  return is_toolkit_code(frame) || is_nvidias(frame.module) || starts_with_any(frame.module, {"libkokkos"}) ||
         has_any_part(frame.file.value_or(""),
                      {"/include/cccl/", "/include/thrust/", "/include/cub/", "/thrust/thrust/", "/cub/cub/",
                       "/include/c++/", "/Kokkos_"}) ||
         (frame.function &&
          starts_with_any(bare_name(*frame.function), {"thrust::", "cub::", "cuda::", "Kokkos::", "std::"}));
}

bool is_a_threads_start(const StackFrame& frame) {
  return frame.function == "_start" || starts_with_any(frame.module, {"libc.so", "libpthread", "libstdc++",
                                                                      "libgomp", "libomp", "libiomp"});
}

bool has_line_to_open(const StackFrame& frame) {
  return frame.line && frame.file && !frame.file->starts_with("/usr/include/") && !is_toolkits(frame) &&
         !is_pytorchs_native(frame) && !is_a_threads_start(frame) &&
         !has_any_part(frame.module.value_or(""), {"python"});
}

std::string call_key(const StackFrame& frame) {
  if (frame.file && frame.line) return fmt::format("{}:{}", *frame.file, *frame.line);
  if (frame.function) return bare_name(*frame.function);
  return fmt::format("{}+{}", frame.module.value_or(""), frame.offset.value_or(0));
}

}  // namespace gmt::reports
