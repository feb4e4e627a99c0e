// Calls exit from a signal handler. Its first argument says what the signal interrupts.
#include <sys/time.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <string_view>
#include <thread>

#include "tests/preload/programs/locking_malloc.h"
#include "tests/preload/programs/workload.h"

namespace {

constexpr int kStatus = 42;

constinit volatile std::sig_atomic_t has_begun = 0;

void on_signal(int /*signal*/) {
  if (has_begun != 0) std::exit(kStatus);  // NOLINT: unsafe, and common.
}

void use_heap(size_t bytes) {
  void* volatile block = std::malloc(bytes);
  std::free(block);
}

// glibc's malloc takes no lock until there is a second thread.
void start_idle_thread() {
  sigset_t all;
  sigset_t previous;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &previous);
  std::thread{pause}.detach();
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) return EXIT_FAILURE;
  const std::string_view what = argv[1];
  const timeval delay{0, std::strtol(argv[2], nullptr, 10)};
  const bool in_locking_malloc = what == "locking-malloc";
  const bool in_malloc = what == "malloc";
  const bool in_sleep = what == "sleep";
  const bool in_pause = what == "pause";
  const bool in_wild_jump = what == "wild-jump";

  start_idle_thread();
  run_workload();
  std::signal(SIGALRM, on_signal);
  std::signal(SIGSEGV, on_signal);
  const itimerval timer{delay, delay};
  setitimer(ITIMER_REAL, &timer, nullptr);
  has_begun = 1;
  for (size_t round = 0; has_begun != 0; ++round) {
    if (in_locking_malloc) use_heap(kBytesThatRaiseAlarm);
    // Too large for the thread's cache, which needs no lock.
    if (in_malloc) use_heap(2000 + round % 64 * 100);
    if (in_sleep) sleep(100);
    if (in_pause) pause();
    if (in_wild_jump) reinterpret_cast<void (*)()>(round + 16)();
  }
}
