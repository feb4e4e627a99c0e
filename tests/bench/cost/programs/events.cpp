// Allocates and frees as fast as it can. It prints the nanoseconds that one such event takes a thread, how
// many buffers it made and how many it kept, and the monotonic clock as it begins to exit.
#include <cuda.h>

#include <barrier>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <random>
#include <string_view>
#include <thread>
#include <vector>

namespace {

using Clock = std::chrono::steady_clock;
using Nanoseconds = std::chrono::duration<double, std::nano>;

constexpr size_t kLiveBuffers = 4;
constexpr size_t kLeastBytes = 256;
constexpr size_t kPoolSpreadBytes = size_t{1} << 20U;
constexpr size_t kSmallSpreadBytes = 4096;
// A report counts what a place made only if it leaks steadily, so an untimed leak follows the timed part.
constexpr size_t kLeakedBatches = 128;
constexpr std::chrono::microseconds kLeakPause{500};

struct Task {
  bool from_pool = false;
  size_t batches = 0;
  bool leaks = false;
};

void check(CUresult result) {
  if (result == CUDA_SUCCESS) return;
  std::fprintf(stderr, "a driver call failed with %d\n", result);
  std::_Exit(EXIT_FAILURE);
}

// Out of line, so that every allocation has the same stack.
[[gnu::noinline]] void run_batch(bool from_pool, bool leaks, std::vector<CUdeviceptr>& buffers,
                                 std::minstd_rand& random) {
  for (CUdeviceptr& buffer : buffers) {
    check(from_pool ? cuMemAllocAsync(&buffer, kLeastBytes + random() % kPoolSpreadBytes, nullptr)
                    : cuMemAlloc(&buffer, kLeastBytes + random() % kSmallSpreadBytes));
  }
  if (leaks) return std::this_thread::sleep_for(kLeakPause);
  for (const CUdeviceptr buffer : buffers)
    check(from_pool ? cuMemFreeAsync(buffer, nullptr) : cuMemFree(buffer));
}

void work(const Task& task, std::barrier<>& start_line, double& time_ns) {
  std::vector<CUdeviceptr> buffers(kLiveBuffers);
  std::minstd_rand random{static_cast<uint32_t>(task.batches)};
  start_line.arrive_and_wait();
  const auto start = Clock::now();
  for (size_t i = 0; i < task.batches; ++i) run_batch(task.from_pool, task.leaks, buffers, random);
  time_ns = Nanoseconds{Clock::now() - start}.count();
}

// The threads' times, summed. They are by the wall clock, so that waiting for the tracer counts.
double run_threads(const Task& task, size_t count) {
  std::barrier start_line{static_cast<ptrdiff_t>(count)};
  std::vector<double> times_ns(count);
  std::vector<std::thread> threads;
  threads.reserve(count);
  for (double& time_ns : times_ns)
    threads.emplace_back(work, std::cref(task), std::ref(start_line), std::ref(time_ns));
  for (std::thread& thread : threads) thread.join();
  return std::reduce(times_ns.begin(), times_ns.end());
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view kind = argc == 4 ? argv[1] : "";
  if (kind != "pool" && kind != "small") {
    std::fprintf(stderr, "usage: %s pool|small THREADS EVENTS-OF-EACH\n", argv[0]);
    return 2;
  }
  const size_t threads = std::strtoull(argv[2], nullptr, 10);
  const size_t batches = std::strtoull(argv[3], nullptr, 10) / (2 * kLiveBuffers);
  check(cuInit(0));
  const double time_ns = run_threads({kind == "pool", batches, false}, threads);
  run_threads({kind == "pool", kLeakedBatches, true}, 1);

  const size_t freed = threads * batches * kLiveBuffers;
  const size_t kept = kLeakedBatches * kLiveBuffers;
  std::printf("%f %zu %zu %.0f\n", time_ns / static_cast<double>(2 * freed), freed + kept, kept,
              Nanoseconds{Clock::now().time_since_epoch()}.count());
}
