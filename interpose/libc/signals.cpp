// Keeps the handler of base/bus_errors.h in place when the program installs its own for SIGBUS, as Python's
// faulthandler and PyTorch's data loader do. The program still sees, and gets, just what it asked for.
#include <cerrno>
#include <csignal>

#include "base/bus_errors.h"
#include "interpose/libc/next_function.h"

namespace gmt::interpose {
namespace {

using SetAction = int(int, const struct sigaction*, struct sigaction*);
using SetHandler = sighandler_t(int, sighandler_t);
using SetMask = int(int, const sigset_t*, sigset_t*);

constinit NextFunction<SetAction> next_sigaction{"sigaction"};
constinit NextFunction<SetHandler> next_signal{"signal"};
constinit NextFunction<SetHandler> next_sysv_signal{"__sysv_signal"};
constinit NextFunction<SetMask> next_pthread_sigmask{"pthread_sigmask"};
constinit NextFunction<SetMask> next_sigprocmask{"sigprocmask"};

[[gnu::constructor]] void find_next_signal_functions() {
  use_signal_functions(next_sigaction.get(), next_pthread_sigmask.get());
  next_signal.get();
  next_sysv_signal.get();
  next_sigprocmask.get();
}

sighandler_t set_handler(NextFunction<SetHandler>& next, int signal, sighandler_t handler, unsigned flags) {
  struct sigaction action{};
  action.sa_handler = handler;
  action.sa_flags = static_cast<int>(flags);
  if ((flags & SA_NODEFER) == 0) sigaddset(&action.sa_mask, SIGBUS);
  struct sigaction previous{};
  const bool is_kept = signal == SIGBUS && handler != SIG_ERR && exchange_bus_action(&action, &previous);
  return is_kept ? previous.sa_handler : next.get()(signal, handler);
}

int set_mask(NextFunction<SetMask>& next, int how, const sigset_t* signals, sigset_t* previous) {
  const int result = next.get()(how, signals, previous);
  if (signals != nullptr) BusErrorsTaken::forget_mask();
  return result;
}

}  // namespace
}  // namespace gmt::interpose

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,readability-identifier-naming): libc's
// names.
#pragma GCC visibility push(default)
extern "C" {

int sigaction(int signal, const struct sigaction* action, struct sigaction* previous) noexcept {
  if (signal == SIGBUS) {
    gmt::interpose::find_next_signal_functions();  // Another library's constructor may run before ours.
    if (gmt::exchange_bus_action(action, previous)) return 0;
  }
  return gmt::interpose::next_sigaction.get()(signal, action, previous);
}

sighandler_t signal(int signal, sighandler_t handler) noexcept {
  return gmt::interpose::set_handler(gmt::interpose::next_signal, signal, handler, SA_RESTART);
}

// What `signal` is in strict ISO C.
sighandler_t __sysv_signal(int signal, sighandler_t handler) noexcept {
  return gmt::interpose::set_handler(gmt::interpose::next_sysv_signal, signal, handler,
                                     SA_RESETHAND | SA_NODEFER);
}

int pthread_sigmask(int how, const sigset_t* signals, sigset_t* previous) noexcept {
  return gmt::interpose::set_mask(gmt::interpose::next_pthread_sigmask, how, signals, previous);
}

int sigprocmask(int how, const sigset_t* signals, sigset_t* previous) noexcept {
  return gmt::interpose::set_mask(gmt::interpose::next_sigprocmask, how, signals, previous);
}
}
#pragma GCC visibility pop
// NOLINTEND(readability-inconsistent-declaration-parameter-name,readability-identifier-naming)
