#pragma once

#include <pthread.h>

#include <csignal>

namespace gmt::tracer {

// Blocks every signal on this thread. A thread or process started meanwhile inherits that, so the program's
// handlers never run on one of ours.
class BlockedSignals {
 public:
  BlockedSignals() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous_);
  }
  ~BlockedSignals() { pthread_sigmask(SIG_SETMASK, &previous_, nullptr); }
  BlockedSignals(const BlockedSignals&) = delete;
  BlockedSignals& operator=(const BlockedSignals&) = delete;

 private:
  sigset_t previous_{};
};

}  // namespace gmt::tracer
