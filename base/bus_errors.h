// A shared mapping raises SIGBUS once its file has been truncated. This takes those faults, and only those: a
// mapping that had one becomes private memory, the access is made again, and its owner learns of it later.
// Every other SIGBUS goes where the program wants it.
#pragma once

#include <atomic>
#include <csignal>
#include <cstddef>

namespace gmt {

// The first call installs the handler. A fault in the mapping sets `lost`. Throws std::system_error.
void guard_mapping(void* data, size_t bytes, std::atomic<bool>& lost);
void unguard_mapping(void* data);

using Sigaction = int (*)(int, const struct sigaction*, struct sigaction*);
using Sigmask = int (*)(int, const sigset_t*, sigset_t*);

// For a library that exports sigaction and pthread_sigmask itself: the functions behind its own.
void use_signal_functions(Sigaction action, Sigmask mask);

// The program's own sigaction(SIGBUS, ...), while our handler is installed, and otherwise false. Safe in a
// handler.
bool exchange_bus_action(const struct sigaction* action, struct sigaction* previous);

// A fault kills a thread that blocks SIGBUS, handler or not. So every access to a guarded mapping is made
// while one of these lives, which unblocks it. For any other thread that costs a load and a branch.
// A SIGBUS that is sent to the first kind meanwhile is sent again at the end, so none may live for long.
class BusErrorsTaken {
 public:
  BusErrorsTaken() {
    if (mask_ != Mask::kOpen) unblock();
  }
  ~BusErrorsTaken() {
    if (was_blocked_) block();
  }
  BusErrorsTaken(const BusErrorsTaken&) = delete;
  BusErrorsTaken& operator=(const BusErrorsTaken&) = delete;

  // After any change to the calling thread's mask, and where it may be in a handler, which has its own.
  static void forget_mask() { mask_ = Mask::kUnknown; }

 private:
  enum class Mask : unsigned char { kUnknown, kOpen };

  void unblock();
  static void block();

  [[gnu::tls_model("initial-exec")]] static constinit inline thread_local Mask mask_ = Mask::kUnknown;
  bool was_blocked_ = false;
};

}  // namespace gmt
