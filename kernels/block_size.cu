// Why are 1,024 threads a block slower than 512, and does the highest occupancy always win?
//
// Adds two vectors at each block size, and last at one that no GPU allows, with no check for an error.
#include <cuda.h>
#include <dlfcn.h>

#include <chrono>
#include <cstdint>
#include <cstdio>
#include <string>
#include <vector>

#include "kernels/command_line.h"
#include "kernels/device_array.h"
#include "kernels/range.h"
#include "kernels/require_gpu.h"

__global__ void add_vectors(const float* left, const float* right, float* sums, uint32_t count) {
  const uint32_t i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) sums[i] = left[i] + right[i];
}

namespace {

using reference::DeviceArray;

constexpr char kUsage[] =
    "usage: block-size\n"
    "Adds 2^24 floats with 32 to 1,024 threads a block, and then tries 1,536.\n";
constexpr uint32_t kCount = 1U << 24;  // As documented. The three vectors fit any card and outgrow its cache.
constexpr uint32_t kLegalSizes[] = {32, 64, 128, 256, 512, 768, 1024};
constexpr uint32_t kIllegalSize = 1536;
constexpr int kRoundsAtOnce = 17;
// The middle one shares no sample of the counters with another size.
constexpr int kInARow = 3;
// Long enough for a profiler that samples in bursts to see every size.
constexpr std::chrono::milliseconds kLeastTime{800};

// Small whole numbers, whose sums are exact.
std::vector<float> ramp(uint32_t step) {
  std::vector<float> values(kCount);
  for (uint32_t i = 0; i < kCount; ++i) values[i] = static_cast<float>((i % 4093 + 1) * step);
  return values;
}

struct Addition {
  DeviceArray<float> left{ramp(1)};
  DeviceArray<float> right{ramp(2)};
  DeviceArray<float> sums{kCount};

  void launch(uint32_t threads) const {
    const reference::Range range{std::to_string(threads) + " threads"};
    add_vectors<<<(kCount + threads - 1) / threads, threads>>>(left.data(), right.data(), sums.data(),
                                                               kCount);
  }

  // The runtime of CUDA 12 refuses an illegal shape by itself, where that of 13 lets the driver do it.
  void launch_past_the_runtime(uint32_t threads) const {
    const reference::Range range{std::to_string(threads) + " threads"};
    void* driver = dlopen("libcuda.so.1", RTLD_NOW);
    const auto launch_kernel = reinterpret_cast<decltype(&cuLaunchKernel)>(dlsym(driver, "cuLaunchKernel"));
    cudaFunction_t function = nullptr;
    CHECK_CUDA(cudaGetFuncBySymbol(&function, reinterpret_cast<const void*>(add_vectors)));
    const float* pointers[] = {left.data(), right.data(), sums.data()};
    uint32_t count = kCount;
    void* arguments[] = {&pointers[0], &pointers[1], &pointers[2], &count};
    launch_kernel(function, (kCount + threads - 1) / threads, 1, 1, threads, 1, 1, 0, nullptr, arguments,
                  nullptr);
  }
};

}  // namespace

int main(int argc, char** argv) {
  const reference::CommandLine command_line{argc, argv, 0, kUsage};
  reference::require_gpu();
  const Addition addition;
  const std::vector<float> expected = ramp(3);
  for (const uint32_t threads : kLegalSizes) {
    addition.sums.clear();
    addition.launch(threads);
    CHECK_CUDA(cudaGetLastError());
    reference::check_result(addition.sums.all() == expected, std::to_string(threads) + " threads");
    std::printf("%u threads: the sums are right\n", threads);
  }
  // The sizes take turns, so that a change of clock speed falls on all alike.
  const auto end = std::chrono::steady_clock::now() + kLeastTime;
  while (std::chrono::steady_clock::now() < end) {
    for (int round = 0; round < kRoundsAtOnce; ++round) {
      for (const uint32_t threads : kLegalSizes) {
        for (int launch = 0; launch < kInARow; ++launch) addition.launch(threads);
      }
    }
    CHECK_CUDA(cudaGetLastError());
    CHECK_CUDA(cudaDeviceSynchronize());
  }

  addition.sums.clear();
  addition.launch(kIllegalSize);
  if (CUDART_VERSION < 13000) addition.launch_past_the_runtime(kIllegalSize);
  CHECK_CUDA(cudaDeviceSynchronize());  // Succeeds: only cudaGetLastError would tell.
  std::printf("%u threads: no error was seen, and the sums were %s\n", kIllegalSize,
              addition.sums.first(1)[0] == expected[0] ? "written" : "never written");
}
