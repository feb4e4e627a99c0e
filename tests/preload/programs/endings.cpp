// A program that ends at a bad moment. Its first argument chooses how.
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <string_view>
#include <thread>

#include "tests/preload/programs/workload.h"

namespace {

constexpr int kStatus = 42;
constexpr size_t kBytes = size_t{4} << 20U;

constinit std::atomic<bool> signal_when_recording_grows{false};

// In the file "count", where it outlasts the process.
std::atomic<uint64_t>& lasting_count() {
  const int file = open("count", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  if (ftruncate(file, sizeof(uint64_t)) != 0) std::abort();
  return *static_cast<std::atomic<uint64_t>*>(
      mmap(nullptr, sizeof(uint64_t), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0));
}

// Counts the calls that have returned. Each round allocates twice, launches, and frees once.
void work_until_killed(long delay_ns) {
  std::atomic<uint64_t>& calls = lasting_count();
  CUfunction kernel = load_step();
  sigevent event{};
  event.sigev_notify = SIGEV_SIGNAL;
  event.sigev_signo = SIGKILL;
  timer_t timer{};
  const itimerspec once{.it_value = {0, delay_ns}};
  if (timer_create(CLOCK_MONOTONIC, &event, &timer) != 0 || timer_settime(timer, 0, &once, nullptr) != 0)
    std::abort();

  const auto count = [&](CUresult result) {
    check(result);
    ++calls;
  };
  constexpr int kRoundsThatFit = 15'000;
  for (int round = 0; round < kRoundsThatFit; ++round) {
    CUdeviceptr address = 0;
    count(cuMemAlloc(&address, kBytes));
    count(cuMemAlloc(&address, kBytes));
    count(launch_once(kernel));
    count(cuMemFree(address));
  }
  pause();
}

// Prints how many launches had returned before the exit began.
void leave_threads_launching() {
  static constinit std::atomic<uint64_t> launches{0};
  CUfunction kernel = load_step();
  for (int i = 0; i < 8; ++i) {
    std::thread{[kernel] {
      start_cuda();
      for (CUdeviceptr address = 0;; ++launches) {
        check(cuMemAlloc(&address, kBytes));
        check(launch_once(kernel));
        check(cuMemFree(address));
        usleep(100);  // Or they would starve the exit on a machine with few cores.
      }
    }}.detach();
  }
  while (launches < 200) std::this_thread::yield();
  std::printf("%lu\n", launches.load());
}

// The limit is the default one, so the tracer records the call while the driver holds no lock.
void exit_while_the_tracer_writes() {
  std::signal(SIGTERM, [](int) { std::exit(kStatus); });  // NOLINT: unsafe, and common.
  signal_when_recording_grows = true;
  for (int i = 0; i < 100'000; ++i) check(cuCtxSetLimit(CU_LIMIT_STACK_SIZE, 1024));
  std::abort();
}

}  // namespace

// The tracer calls this with its recording locked.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's names are reserved ones.
extern "C" int posix_fallocate(int fd, off_t offset, off_t bytes) {
  if (signal_when_recording_grows.exchange(false)) std::raise(SIGTERM);
  return posix_fallocate64(fd, offset, bytes);
}

int main(int argc, char** argv) {
  const std::string_view how = argc > 1 ? argv[1] : "";
  // As the runtime does.
  if (how == "in-handler") std::atexit([] { check(cuDevicePrimaryCtxRelease(0)); });
  start_cuda();
  if (how == "killed" && argc > 2) {
    work_until_killed(std::strtol(argv[2], nullptr, 10));
  } else if (how == "threads") {
    leave_threads_launching();
  } else if (how == "in-handler") {
    exit_while_the_tracer_writes();
  } else {
    std::fputs("usage: endings killed NANOSECONDS | threads | in-handler\n", stderr);
    return EXIT_FAILURE;
  }
  return kStatus;
}
