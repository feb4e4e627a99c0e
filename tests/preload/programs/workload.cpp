#include "tests/preload/programs/workload.h"

#include <cstdio>
#include <cstdlib>

void check(CUresult result) {
  if (result == CUDA_SUCCESS) return;
  std::fprintf(stderr, "a driver call failed with %d\n", result);
  std::_Exit(EXIT_FAILURE);
}

void start_cuda() {
  CUcontext context = nullptr;
  check(cuInit(0));
  check(cuDevicePrimaryCtxRetain(&context, 0));
  check(cuCtxSetCurrent(context));
}

CUfunction load_step() {
  CUmodule module = nullptr;
  CUfunction kernel = nullptr;
  check(cuModuleLoadData(&module, "step"));
  check(cuModuleGetFunction(&kernel, module, "step"));
  return kernel;
}

CUresult launch_once(CUfunction kernel) {
  return cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr);
}

// Stands for the static runtime, which a report knows only by such a name on the stack.
extern "C" [[gnu::noinline]] CUdeviceptr cudaMalloc(size_t bytes) {
  CUdeviceptr address = 0;
  check(cuMemAlloc(&address, bytes));
  return address;
}

void run_workload() {
  start_cuda();
  cudaMalloc(size_t{100} << 20U);
  CUmodule module = nullptr;
  CUfunction deep = nullptr;
  check(cuModuleLoadData(&module, "deep frame=4000"));
  check(cuModuleGetFunction(&deep, module, "deep"));
  for (int i = 0; i < 3; ++i) check(cuLaunchKernel(deep, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr));
}
