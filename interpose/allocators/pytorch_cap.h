// The cap that torch.cuda.set_per_process_memory_fraction() puts on PyTorch's native allocator.
#pragma once

#include "tracer/process/loaded_modules.h"

namespace gmt::interpose::pytorch {

// At each cuInit, since a program sets its cap before its first tensor.
void watch_cap_of_new_library();

// `module` is libc10_cuda. Only the first call does anything, and the others return when that has.
void watch_cap(const tracer::LoadedModule& module);

}  // namespace gmt::interpose::pytorch
