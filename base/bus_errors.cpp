#include "base/bus_errors.h"

#include <pthread.h>
#include <sys/mman.h>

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
constinit std::atomic<bool> is_installed{false};

// A handler can take no lock, so the program's action is replaced and never changed. The slots take turns.
constinit std::array<struct sigaction, 16> actions{};
constinit std::atomic<size_t> actions_taken{0};
constinit std::atomic<const struct sigaction*> program_action{nullptr};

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
  const bool is_fault = info->si_code > 0 && info->si_code != BUS_MCEERR_AO;
  const bool is_ours = is_fault && take_own_fault(info->si_addr);
  errno = error;
  if (is_ours) return;

  const struct sigaction action = *program_action;
  struct sigaction standard{};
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
  static constinit std::atomic<bool> is_first{true};
  if (is_first.exchange(false)) {
    struct sigaction action{};
    real_sigaction.load()(SIGBUS, nullptr, &action);
    adopt(action);
    is_installed = true;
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
  if (!is_installed) return false;
  const struct sigaction before = *program_action;
  if (action != nullptr) adopt(*action);
  if (previous != nullptr) *previous = before;
  return true;
}

void BusErrorsTaken::unblock() {
  sigset_t previous;
  set_blocked(SIG_UNBLOCK, &previous);
  was_blocked_ = sigismember(&previous, SIGBUS) == 1;
  mask_ = Mask::kOpen;
}

void BusErrorsTaken::block() {
  set_blocked(SIG_BLOCK, nullptr);
  mask_ = Mask::kUnknown;
}

}  // namespace gmt
