#include "cli/present_gpu.h"

#include <cuda.h>
#include <dlfcn.h>
#include <fmt/format.h>

#include <array>

#include "reports/model/audit.h"

namespace gmt::cli {
namespace {

template <class Function, class... Arguments>
bool succeeds(void* driver, const char* name, Arguments... arguments) {
  const auto function = reinterpret_cast<Function>(dlsym(driver, name));
  return function != nullptr && function(arguments...) == CUDA_SUCCESS;
}

}  // namespace

std::optional<reports::TargetGpu> present_gpu() {
  void* driver = dlopen("libcuda.so.1", RTLD_NOW);
  CUdevice device = 0;
  std::array<char, 256> name{};
  size_t memory_bytes = 0;
  if (driver == nullptr || !succeeds<decltype(&cuInit)>(driver, "cuInit", 0U) ||
      !succeeds<decltype(&cuDeviceGet)>(driver, "cuDeviceGet", &device, 0) ||
      !succeeds<decltype(&cuDeviceGetName)>(driver, "cuDeviceGetName", name.data(), int{name.size() - 1},
                                            device) ||
      !succeeds<decltype(&cuDeviceTotalMem)>(driver, "cuDeviceTotalMem_v2", &memory_bytes, device)) {
    return std::nullopt;
  }
  const auto attribute = [&](CUdevice_attribute which) {
    int value = 0;
    succeeds<decltype(&cuDeviceGetAttribute)>(driver, "cuDeviceGetAttribute", &value, which, device);
    return static_cast<uint64_t>(value);
  };
  const reports::TargetGpu gpu{name.data(),
                               fmt::format("sm_{}{}", attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR),
                                           attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)),
                               attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
                               attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR), memory_bytes};
  return gpu.resident_threads() > 0 ? std::optional{gpu} : std::nullopt;
}

}  // namespace gmt::cli
