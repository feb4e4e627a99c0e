// What follows from a process's report without being a field of it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <optional>
#include <vector>

namespace gmt::reports {

struct DeviceReport;
struct Distribution;
struct FailedCall;
struct Kernel;
struct ProcessReport;

// Nothing if NVML gave no figure, or if ours is within the MiB that nvidia-smi rounds to.
std::optional<int64_t> notable_unexplained_bytes(const DeviceReport& device);

// Of the first `limit` failed calls, those that lacked memory or have no excuse. With `device`, none of
// another GPU.
std::vector<std::reference_wrapper<const FailedCall>> real_failures(
    const ProcessReport& process, std::optional<uint32_t> device = std::nullopt, size_t limit = SIZE_MAX);

size_t unexcused_failures(const ProcessReport& process);

// Predicted for the launch shape that took the most time.
std::optional<double> main_occupancy(const Kernel& kernel);
// Those that go with that occupancy. An autotuner compiles many kernels under one name.
std::optional<uint64_t> main_registers(const Kernel& kernel);

// Null without a kernel or times, and where the edges do not fit the counts, as in an edited JSON report.
const Distribution* distribution_of(const Kernel* kernel);

struct TimeSpan {
  uint64_t low_ns = 0;
  uint64_t high_ns = 0;
};

// What their distributions cover together; nothing if none has one.
std::optional<TimeSpan> span_of_times(std::initializer_list<const Kernel*> kernels);

}  // namespace gmt::reports
