// The frameworks' allocators, which keep what they have taken for later use.
#pragma once

#include <array>

#include "reports/model/describe.h"

namespace gmt::reports {

struct Allocator {
  std::string_view library;  // The start of its file name.
  std::string_view name;
  std::string_view how_to_shrink;
};

// Null for any other owner.
inline const Allocator* caching_allocator(const Text& owner) {
  static constexpr auto kAllocators = std::to_array<Allocator>({
      {"libc10_cuda", "PyTorch", "torch.cuda.empty_cache() or torch.cuda.set_per_process_memory_fraction()"},
      {"xla_cuda_plugin", "JAX", "XLA_PYTHON_CLIENT_MEM_FRACTION"},
      {"libtensorflow", "TensorFlow", "TF_FORCE_GPU_ALLOW_GROWTH=true"},
      {"runtime.cpython", "CuPy", "cupy.get_default_memory_pool().free_all_blocks()"},
      {"librmm", "RMM", "its maximum_pool_size"},
  });
  for (const Allocator& allocator : kAllocators) {
    if (owner && owner->starts_with(allocator.library)) return &allocator;
  }
  return nullptr;
}

}  // namespace gmt::reports
