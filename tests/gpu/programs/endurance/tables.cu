// More events, stacks and labels than a recording can keep one by one.
#include <array>
#include <chrono>
#include <cinttypes>
#include <random>
#include <thread>
#include <vector>

#include "kernels/range.h"
#include "tests/gpu/programs/endurance/cases.h"
#include "tests/gpu/programs/steps.cuh"

__global__ void advance(unsigned* tally) { atomicAdd(tally, 1); }

namespace {

constexpr int kLeakedBuffers = 200;
constexpr size_t kLeakedBytes = 4 * kMiB;
constexpr int kScratchBuffersPerStep = 400;
constexpr size_t kLargeBytes = 1024 * kMiB;

// The pool grows once and stays, so that two runs hold the same whatever their pace.
void keep_pool_memory() {
  cudaMemPool_t pool = nullptr;
  uint64_t threshold_bytes = UINT64_MAX;
  CHECK_CUDA(cudaDeviceGetDefaultMemPool(&pool, 0));
  CHECK_CUDA(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &threshold_bytes));
}

void leaky_step(int step, const Tally& tally, cudaStream_t stream) {
  const reference::Range range{"step " + std::to_string(step)};
  for (int i = 1; i <= kScratchBuffersPerStep; ++i) {
    void* scratch = nullptr;
    CHECK_CUDA(cudaMallocAsync(&scratch, size_t{1000} * i, stream));
    CHECK_CUDA(cudaFreeAsync(scratch, stream));
  }
  advance<<<1, 1, 0, stream>>>(tally.address());
  void* leaked = nullptr;
  CHECK_CUDA(cudaMalloc(&leaked, kLeakedBytes));
  CHECK_CUDA(cudaStreamSynchronize(stream));
}

// Asks for more than any GPU has, and so needs no GPU to itself.
void be_refused() {
  void* buffer = nullptr;
  const bool refused = cudaMalloc(&buffer, size_t{1} << 40U) == cudaErrorMemoryAllocation;
  reference::check_result(refused, "a request for 1 TiB");
  cudaGetLastError();
}

void leak_until_refused(int thread_count) {
  reference::require_gpu();
  keep_pool_memory();
  const Tally tally;
  // Loads the kernel, so that its code has the same stack whichever thread would come first.
  advance<<<1, 1>>>(tally.address());
  CHECK_CUDA(cudaDeviceSynchronize());
  std::vector<std::thread> threads;
  threads.reserve(thread_count);
  for (int i = 0; i < thread_count; ++i) {
    threads.emplace_back([&, stream = create_stream()] {
      // A pace by the clock keeps the leak steady on a busy machine.
      const auto step_time = std::chrono::milliseconds{5} * thread_count;
      const auto start = std::chrono::steady_clock::now();
      for (int step = 0; step < kLeakedBuffers / thread_count; ++step) {
        std::this_thread::sleep_until(start + step * step_time);
        leaky_step(step, tally, stream);
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  tally.report();
  protocol::launched("advance", kLeakedBuffers + 1);
  protocol::witness("leaked_buffers", kLeakedBuffers);
  protocol::witness("leaked_bytes", kLeakedBuffers * kLeakedBytes);
  be_refused();
  protocol::checkpoint("refused");
}

void descend(unsigned path, int depth);

// The store comes after the call and differs, so the two sides keep their frames and are not merged.
template <int kSide>
[[gnu::noinline]] void take_side(unsigned path, int depth) {
  descend(path, depth);
  [[maybe_unused]] const volatile int side = kSide;
}

// Allocates at the end of a stack that spells `path`.
void descend(unsigned path, int depth) {
  void* small = nullptr;
  if (depth == 0) return CHECK_CUDA(cudaMalloc(&small, 1024));
  (path % 2 == 0 ? take_side<0> : take_side<1>)(path / 2, depth - 1);
}

void allocate_large() {
  void* large = nullptr;
  CHECK_CUDA(cudaMalloc(&large, kLargeBytes));
  protocol::witness("large_bytes", kLargeBytes);
}

}  // namespace

void leaks_until_refused() { leak_until_refused(1); }

void threads_leak_until_refused() { leak_until_refused(4); }

void many_stacks() {
  constexpr unsigned kStacks = 20'000;
  constexpr int kDepth = 15;
  static_assert(kStacks <= 1U << kDepth);
  reference::require_gpu();
  for (unsigned path = 0; path < kStacks; ++path) descend(path, kDepth);
  allocate_large();
}

void many_ids() {
  constexpr int kRequests = 10'000;
  reference::require_gpu();
  const Tally tally;
  // NOLINTNEXTLINE(bugprone-random-generator-seed): a failure must repeat.
  std::mt19937_64 random{kRequests};
  for (int i = 0; i < kRequests; ++i) {
    std::array<char, 32> label{};
    std::snprintf(label.data(), label.size(), "request %016" PRIx64, random());
    const reference::Range range{label.data()};
    advance<<<1, 1>>>(tally.address());
  }
  protocol::launched("advance", kRequests);
  const reference::Range range{"late phase"};
  allocate_large();
  tally.report();
}
