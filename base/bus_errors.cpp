#include "base/bus_errors.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdint>
#include <system_error>

namespace gmt {
namespace {

struct GuardedMapping {
  std::atomic<bool> is_taken{false};
  std::atomic<char*> data{nullptr};  // Stored last.
  std::atomic<size_t> bytes{0};
  std::atomic<std::atomic<bool>*> lost{nullptr};
};

constinit std::array<GuardedMapping, 128> guarded{};
constinit std::atomic<Sigaction> real_sigaction{sigaction};
constinit std::atomic<Sigmask> real_sigmask{pthread_sigmask};
// The process whose mappings are guarded. A child inherits the handler but does not touch them.
constinit std::atomic<pid_t> guarded_process{0};

// A handler can take no lock, so the program's action is replaced and never changed. The slots take turns.
constinit std::array<struct sigaction, 16> actions{};
constinit std::atomic<size_t> actions_taken{0};
constinit std::atomic<const struct sigaction*> program_action{nullptr};

// While we have SIGBUS unblocked behind the program's back, one that is sent must stay pending.
struct SentSignal {
  std::atomic<bool> is_held_back{false};
  std::atomic<bool> has_come{false};
  siginfo_t info{};
};

[[gnu::tls_model("initial-exec")]] constinit thread_local SentSignal sent_signal;

void stop_holding_back() {
  sent_signal.is_held_back = false;
  if (!sent_signal.has_come.exchange(false)) return;
  // The kernel lets a thread keep the sender's details only in a call that has its own id. The second call
  // signals the whole process all the same.
  const long thread = syscall(SYS_gettid);
  siginfo_t* info = &sent_signal.info;
  const long result = info->si_code == SI_TKILL
                          ? syscall(SYS_rt_tgsigqueueinfo, getpid(), thread, SIGBUS, info)
                          : syscall(SYS_rt_sigqueueinfo, thread, SIGBUS, info);
  if (result != 0) kill(getpid(), SIGBUS);
}

bool take_own_fault(const void* address) {
  for (GuardedMapping& mapping : guarded) {
    char* data = mapping.data;
    if (data == nullptr ||
        reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(data) >= mapping.bytes)
      continue;
    *mapping.lost.load() = true;
    return mmap(data, mapping.bytes, PROT_READ | PROT_WRITE,
                MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) != MAP_FAILED;
  }
  return false;
}

bool has_handler(const struct sigaction& action) {
  return action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN;
}

void on_bus_error(int signal, siginfo_t* info, void* context);

bool is_our_action(const struct sigaction& action) { return action.sa_sigaction == on_bus_error; }

// Ours runs with the mask, stack and flags that the program's would have had.
void adopt(const struct sigaction& action) {
  struct sigaction& slot = actions[actions_taken++ % actions.size()];
  slot = action;
  program_action = &slot;
  struct sigaction ours = action;
  ours.sa_sigaction = on_bus_error;
  ours.sa_flags = SA_SIGINFO | (has_handler(action) ? action.sa_flags & (SA_ONSTACK | SA_NODEFER | SA_RESTART)
                                                    : SA_RESTART);
  real_sigaction.load()(SIGBUS, &ours, nullptr);
}

void on_bus_error(int signal, siginfo_t* info, void* context) {
  const int error = errno;
  constexpr int kMemoryErrorElsewhere = 5;  // BUS_MCEERR_AO, which the headers of glibc 2.17 lack.
  const bool is_fault = info->si_code > 0 && info->si_code != kMemoryErrorElsewhere;
  const bool is_ours = is_fault && take_own_fault(info->si_addr);
  errno = error;
  if (is_ours) return;
  if (!is_fault && sent_signal.is_held_back) {
    sent_signal.info = *info;
    sent_signal.has_come = true;
    return;
  }

  const struct sigaction action = *program_action;
  struct sigaction standard = action;
  standard.sa_handler = SIG_DFL;
  if (has_handler(action)) {
    if ((static_cast<unsigned>(action.sa_flags) & SA_RESETHAND) != 0) adopt(standard);
    return (action.sa_flags & SA_SIGINFO) != 0 ? action.sa_sigaction(signal, info, context)
                                               : action.sa_handler(signal);
  }
  if (action.sa_handler == SIG_IGN && !is_fault) return;
  // A fault comes again by itself, with its own address for the core file.
  real_sigaction.load()(SIGBUS, &standard, nullptr);
  if (!is_fault) raise(SIGBUS);
}

void set_blocked(int how, sigset_t* previous) {
  sigset_t bus;
  sigemptyset(&bus);
  sigaddset(&bus, SIGBUS);
  real_sigmask.load()(how, &bus, previous);
}

}  // namespace

void guard_mapping(void* data, size_t bytes, std::atomic<bool>& lost) {
  if (const pid_t process = getpid(); guarded_process.exchange(process) != process) {
    struct sigaction action{};
    real_sigaction.load()(SIGBUS, nullptr, &action);
    if (!is_our_action(action)) adopt(action);
  }
  for (GuardedMapping& mapping : guarded) {
    if (mapping.is_taken.exchange(true)) continue;
    mapping.bytes = bytes;
    mapping.lost = &lost;
    mapping.data = static_cast<char*>(data);
    return;
  }
  throw std::system_error{ENOMEM, std::generic_category(), "too many mappings"};
}

void unguard_mapping(void* data) {
  for (GuardedMapping& mapping : guarded) {
    if (mapping.data != data) continue;
    mapping.data = nullptr;
    mapping.is_taken = false;
  }
}

void use_signal_functions(Sigaction action, Sigmask mask) {
  real_sigaction = action;
  real_sigmask = mask;
}

bool exchange_bus_action(const struct sigaction* action, struct sigaction* previous) {
  // A handler that was put over ours by some other way may pass signals on to it, so ours must not go on top.
  struct sigaction installed{};
  if (guarded_process == 0 || real_sigaction.load()(SIGBUS, nullptr, &installed) != 0 ||
      !is_our_action(installed))
    return false;
  const struct sigaction before = *program_action;
  if (action != nullptr && !is_our_action(*action)) {
    // The child of a vfork resets its handlers in memory that is still its parent's.
    if (guarded_process == getpid()) {
      adopt(*action);
    } else {
      real_sigaction.load()(SIGBUS, action, nullptr);
    }
  }
  if (previous != nullptr) *previous = before;
  return true;
}

void BusErrorsTaken::unblock() {
  const bool is_nested = sent_signal.is_held_back.exchange(true);
  sigset_t previous;
  set_blocked(SIG_UNBLOCK, &previous);
  was_blocked_ = sigismember(&previous, SIGBUS) == 1;
  mask_ = Mask::kOpen;
  if (!was_blocked_ && !is_nested) stop_holding_back();
}

void BusErrorsTaken::block() {
  set_blocked(SIG_BLOCK, nullptr);
  mask_ = Mask::kUnknown;
  stop_holding_back();
}

}  // namespace gmt
