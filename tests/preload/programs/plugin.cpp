// A library that can be unloaded.
#include <cuda.h>

#include <cstdlib>

extern "C" void allocate_in_plugin(size_t bytes) {
  CUdeviceptr address = 0;
  if (cuMemAlloc(&address, bytes) != CUDA_SUCCESS) std::abort();
}
