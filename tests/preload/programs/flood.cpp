// Threads that allocate and free as fast as they can: `flood THREADS ROUNDS`. With no ROUNDS they go on until
// standard input ends. Prints the kernel driver's own figures for the peak and the end, and the rounds made.
#include <atomic>
#include <cstdio>
#include <latch>
#include <string>
#include <thread>
#include <vector>

#include "tests/fakes/kernel_driver/totals.h"
#include "tests/preload/programs/workload.h"

namespace {

// Each thread keeps one to the end. The small ones come from a pool, and so do not reach the kernel driver.
constexpr size_t kKeptBytes = size_t{6} << 20U;
constexpr size_t kSmallBytes = 512;
constexpr size_t kLargeBytes = size_t{4} << 20U;

void allocate_and_free(uint64_t round) {
  CUdeviceptr address = 0;
  if (round % 4 == 0) {
    check(cuMemAlloc(&address, kLargeBytes));
    check(cuMemFree(address));
  } else {
    check(cuMemAllocAsync(&address, kSmallBytes, nullptr));
    check(cuMemFreeAsync(address, nullptr));
  }
}

}  // namespace

int main(int argc, char** argv) {
  const int count = std::stoi(argv[1]);
  std::atomic<uint64_t> rounds_each{argc > 2 ? std::stoull(argv[2]) : UINT64_MAX};
  std::atomic<uint64_t> rounds{0};
  start_cuda();
  std::latch ready{count + 1};
  std::vector<std::jthread> threads;
  threads.reserve(static_cast<size_t>(count));
  for (int i = 0; i < count; ++i) {
    threads.emplace_back([&] {
      start_cuda();
      CUdeviceptr kept = 0;
      check(cuMemAlloc(&kept, kKeptBytes));
      ready.arrive_and_wait();
      for (uint64_t round = 0; round < rounds_each; ++round, ++rounds) allocate_and_free(round);
    });
  }
  ready.arrive_and_wait();
  if (argc <= 2) {
    while (std::getchar() != EOF) {
    }
    rounds_each = 0;
  }
  threads.clear();
  std::printf("%lu, %lu, %lu\n", fake_peak_bytes(0), fake_held_bytes(0), rounds.load());
}
