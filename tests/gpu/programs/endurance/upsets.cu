// Programs that lose their recording or their context, or that exit at a bad moment.
#include <execinfo.h>
#include <sys/time.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <fstream>
#include <thread>

#include "tests/gpu/programs/endurance/cases.h"
#include "tests/gpu/programs/steps.cuh"

__global__ void count(unsigned* tally) { ++*tally; }

namespace {

constexpr int kExitFromTimer = 42;
constexpr int kExitFromHang = 43;
constexpr unsigned kExitLimitSeconds = 5;

void serve(const Tally& tally, int requests) {
  for (int i = 0; i < requests; ++i) {
    void* scratch = nullptr;
    CHECK_CUDA(cudaMallocAsync(&scratch, 4096, nullptr));
    count<<<1, 1>>>(tally.address());
    CHECK_CUDA(cudaFreeAsync(scratch, nullptr));
  }
  CHECK_CUDA(cudaDeviceSynchronize());
}

void mask_alarms(int how) {
  sigset_t alarms;
  sigemptyset(&alarms);
  sigaddset(&alarms, SIGALRM);
  pthread_sigmask(how, &alarms, nullptr);
}

// The driver's threads inherit the mask, so the signal can only go to the thread that asks for it.
void work_with_alarms_blocked() {
  mask_alarms(SIG_BLOCK);
  reference::require_gpu();
  serve(Tally{}, 100);
}

void say_where_it_hangs(int /*signal*/) {
  std::array<void*, 64> frames{};
  backtrace_symbols_fd(frames.data(), backtrace(frames.data(), frames.size()), STDOUT_FILENO);
  _exit(kExitFromHang);
}

void on_alarm(void (*handler)(int)) {
  struct sigaction action{};
  action.sa_handler = handler;
  action.sa_flags = SA_NODEFER;
  sigaction(SIGALRM, &action, nullptr);
}

void exit_from_handler(int /*signal*/) {
  on_alarm(say_where_it_hangs);
  alarm(kExitLimitSeconds);
  std::exit(kExitFromTimer);
}

[[noreturn]] void allocate_until_alarm() {
  void* frame = nullptr;
  backtrace(&frame, 1);  // The first one allocates.
  on_alarm(exit_from_handler);
  mask_alarms(SIG_UNBLOCK);
  const itimerval soon{{}, {0, 20'000}};
  setitimer(ITIMER_REAL, &soon, nullptr);
  for (;;) {
    // Too large for the thread's cache, so the allocator takes its lock.
    void* volatile block = std::malloc(50'000);
    std::free(block);
  }
}

long long resident_bytes() {
  long long all_pages = 0;
  long long resident_pages = 0;
  std::ifstream{"/proc/self/statm"} >> all_pages >> resident_pages;
  return resident_pages * sysconf(_SC_PAGESIZE);
}

}  // namespace

// One thread goes on working while the other waits at the checkpoint.
void busy() {
  constexpr int kRequests = 10'000;
  reference::require_gpu();
  const Tally tally;
  const Tally in_background;
  serve(tally, kRequests);
  std::atomic<bool> done{false};
  std::thread worker{[&] {
    while (!done) serve(in_background, 10);
  }};
  protocol::checkpoint("working");
  serve(tally, kRequests);
  done = true;
  worker.join();
  tally.report();
}

void timer_exit() {
  work_with_alarms_blocked();
  allocate_until_alarm();
}

// A new thread has an arena of its own, so exit handlers can still free what the others allocated.
void timer_exit_on_thread() {
  work_with_alarms_blocked();
  std::thread{allocate_until_alarm}.join();
}

void resets() {
  constexpr int kResets = 12;
  constexpr int kLaunches = 100;
  reference::require_gpu();
  for (int reset = 1; reset <= kResets; ++reset) {
    const Tally tally;
    for (int i = 0; i < kLaunches; ++i) count<<<1, 1>>>(tally.address());
    tally.report();
    protocol::launched("count", kLaunches);
    CHECK_CUDA(cudaDeviceReset());
    protocol::witness("reset-" + std::to_string(reset) + ".resident_bytes", resident_bytes());
  }
}
