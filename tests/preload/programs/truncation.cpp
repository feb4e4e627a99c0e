// Truncates its own recording while its threads work, and has them work on.
//   truncation BYTES THREADS open | blocked | blocked-later | exit-in-handler
#include <pthread.h>

#include <atomic>
#include <csignal>
#include <string_view>
#include <thread>
#include <vector>

#include "tests/preload/programs/recording_file.h"
#include "tests/preload/programs/workload.h"

namespace {

constexpr int kStatus = 42;
constexpr int kRoundsBefore = 1500;
constexpr int kRoundsAfter = 1500;

constinit std::atomic<int> rounds{0};
constinit std::atomic<int> last_round{INT32_MAX};

void block_every_signal() {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, nullptr);
}

bool blocks_bus_errors() {
  sigset_t mask;
  pthread_sigmask(SIG_SETMASK, nullptr, &mask);
  return sigismember(&mask, SIGBUS) == 1;
}

void work(std::string_view how, off_t kept_bytes) {
  start_cuda();
  CUfunction kernel = load_step();
  if (how == "blocked-later") block_every_signal();
  for (int round = 0; round < last_round; round = ++rounds) {
    CUdeviceptr address = 0;
    check(cuMemAlloc(&address, round % 2 == 0 ? 512 : size_t{4} << 20U));
    check(launch_once(kernel));
    check(cuMemFree(address));
    if (round != kRoundsBefore) continue;
    resize_recording(kept_bytes);
    last_round = rounds + kRoundsAfter;
  }
  if (blocks_bus_errors() != how.starts_with("blocked")) std::abort();
}

// The kernel, and no call that the tracer sees, blocks SIGBUS for the handler.
void exit_in_handler(off_t kept_bytes) {
  struct sigaction action{};
  action.sa_handler = [](int) { std::exit(kStatus); };
  sigfillset(&action.sa_mask);
  sigaction(SIGTERM, &action, nullptr);
  start_cuda();
  check(launch_once(load_step()));
  resize_recording(kept_bytes);
  std::raise(SIGTERM);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4) return EXIT_FAILURE;
  const off_t kept_bytes = std::strtol(argv[1], nullptr, 10);
  const std::string_view how = argv[3];
  if (how == "exit-in-handler") exit_in_handler(kept_bytes);
  if (how == "blocked") block_every_signal();
  std::vector<std::jthread> others(std::strtoul(argv[2], nullptr, 10) - 1);
  for (std::jthread& other : others) other = std::jthread{work, how, kept_bytes};
  work(how, kept_bytes);
  return kStatus;
}
