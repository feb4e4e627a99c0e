#include "tracer/cuda/nvml.h"

#include <unistd.h>

#include <vector>

#include "tracer/process/loader.h"

namespace gmt::tracer {
namespace {

// Declared here because NVML's header is not part of every toolkit. Zero is success.
struct ProcessInfo {
  unsigned pid;
  uint64_t used_bytes;
  unsigned gpu_instance;
  unsigned compute_instance;
};

struct Nvml {
  int (*init)() = nullptr;
  int (*shutdown)() = nullptr;
  int (*device_by_uuid)(const char*, void** device) = nullptr;
  int (*processes)(void* device, unsigned* count, ProcessInfo*) = nullptr;
};

constexpr uint64_t kNotAvailable = ~uint64_t{0};
constexpr unsigned kMaxProcesses = 1024;

std::optional<uint64_t> own_bytes(const Nvml& nvml, const std::string& uuid) {
  void* device = nullptr;
  std::vector<ProcessInfo> processes(kMaxProcesses);
  unsigned count = kMaxProcesses;
  if (nvml.device_by_uuid(uuid.c_str(), &device) != 0 ||
      nvml.processes(device, &count, processes.data()) != 0) {
    return std::nullopt;
  }
  processes.resize(count);
  std::erase_if(processes,
                [](const ProcessInfo& info) { return info.pid != static_cast<unsigned>(getpid()); });
  if (processes.size() != 1 || processes[0].used_bytes == 0 || processes[0].used_bytes == kNotAvailable) {
    return std::nullopt;
  }
  return processes[0].used_bytes;
}

}  // namespace

std::optional<uint64_t> nvml_process_bytes(const std::string& uuid) {
  void* library = load_library("libnvidia-ml.so.1");
  Nvml nvml;
  if (library == nullptr || !bind_symbol(library, "nvmlInit_v2", nvml.init) ||
      !bind_symbol(library, "nvmlShutdown", nvml.shutdown) ||
      !bind_symbol(library, "nvmlDeviceGetHandleByUUID", nvml.device_by_uuid) ||
      !bind_symbol(library, "nvmlDeviceGetComputeRunningProcesses_v2", nvml.processes) || nvml.init() != 0) {
    return std::nullopt;
  }
  const std::optional<uint64_t> bytes = own_bytes(nvml, uuid);
  nvml.shutdown();
  return bytes;
}

}  // namespace gmt::tracer
