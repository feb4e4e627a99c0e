#include "cli/verbs/self_test.h"

#include <cuda.h>
#include <dlfcn.h>
#include <fmt/format.h>

#include "cli/exit_status.h"
#include "reports/text/quantities.h"

namespace gmt::cli {
namespace {

// The driver compiles this for any GPU, so the test needs no toolkit.
constexpr const char* kEmptyKernel = R"(.version 6.0
.target sm_50
.address_size 64
.visible .entry self_test() { ret; }
)";

template <class Function, class... Arguments>
void call(void* driver, const char* name, Arguments... arguments) {
  const auto function = reinterpret_cast<Function>(dlsym(driver, name));
  const CUresult result = function != nullptr ? function(arguments...) : CUDA_ERROR_NOT_FOUND;
  if (result == CUDA_SUCCESS) return;
  const char* error = nullptr;
  if (const auto get_name = reinterpret_cast<decltype(&cuGetErrorName)>(dlsym(driver, "cuGetErrorName"))) {
    get_name(result, &error);
  }
  throw std::runtime_error{
      fmt::format("{} failed with {}", name, error != nullptr ? error : std::to_string(result))};
}

}  // namespace

int self_test() {
  void* driver = dlopen("libcuda.so.1", RTLD_NOW);
  if (driver == nullptr) throw std::runtime_error{"libcuda.so.1 cannot be loaded"};
  CUcontext context = nullptr;
  CUdeviceptr memory = 0;
  CUmodule module = nullptr;
  CUfunction kernel = nullptr;
  call<decltype(&cuInit)>(driver, "cuInit", 0U);
  call<decltype(&cuDevicePrimaryCtxRetain)>(driver, "cuDevicePrimaryCtxRetain", &context, 0);
  call<decltype(&cuCtxSetCurrent)>(driver, "cuCtxSetCurrent", context);
  call<decltype(&cuMemAlloc)>(driver, "cuMemAlloc_v2", &memory, 4 * kMiB);
  call<decltype(&cuModuleLoadData)>(driver, "cuModuleLoadData", &module, kEmptyKernel);
  call<decltype(&cuModuleGetFunction)>(driver, "cuModuleGetFunction", &kernel, module, "self_test");
  call<decltype(&cuLaunchKernel)>(driver, "cuLaunchKernel", kernel, 1U, 1U, 1U, 1U, 1U, 1U, 0U, nullptr,
                                  nullptr, nullptr);
  call<decltype(&cuStreamSynchronize)>(driver, "cuStreamSynchronize", nullptr);
  return kFine;
}

}  // namespace gmt::cli
