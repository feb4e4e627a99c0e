// Takes the steps that its arguments name, and prints a word for all that it sees of SIGBUS.
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <string_view>

#include "tests/preload/programs/recording_file.h"
#include "tests/preload/programs/workload.h"

namespace {

constexpr size_t kMappedBytes = 4096;

constinit int own_file = -1;
constinit char* own_byte = nullptr;
constinit struct sigaction replaced{};

void say(const char* word) {
  if (write(STDOUT_FILENO, word, std::strlen(word)) < 0 || write(STDOUT_FILENO, " ", 1) < 0) std::abort();
}

bool is_blocked(int signal) {
  sigset_t mask;
  sigprocmask(SIG_BLOCK, nullptr, &mask);
  return sigismember(&mask, signal) == 1;
}

sigset_t only_bus() {
  sigset_t bus;
  sigemptyset(&bus);
  sigaddset(&bus, SIGBUS);
  return bus;
}

void set_mask(int how) {
  const sigset_t bus = only_bus();
  sigprocmask(how, &bus, nullptr);
}

void on_plain(int /*signal*/) {
  say("handled");
  stack_t stack{};
  sigaltstack(nullptr, &stack);
  if (stack.ss_flags == SS_ONSTACK) say("on-own-stack");
  if (!is_blocked(SIGBUS)) say("not-deferred");
  if (is_blocked(SIGUSR1)) say("masked");
  if (own_file >= 0 && ftruncate(own_file, kMappedBytes) != 0) std::abort();
}

void say_cause(const siginfo_t& info) {
  if (info.si_code == BUS_ADRERR && info.si_addr == own_byte) say("own-address");
  if (info.si_code == SI_USER && info.si_pid == getpid()) say("own-pid");
}

void on_info(int signal, siginfo_t* info, void* /*context*/) {
  say_cause(*info);
  on_plain(signal);
}

void on_chain(int signal, siginfo_t* info, void* context) {
  say("passed-on");
  replaced.sa_sigaction(signal, info, context);
}

void install(void (*handler)(int), unsigned flags, int masked = 0) {
  struct sigaction action{};
  action.sa_handler = handler;
  action.sa_flags = static_cast<int>(flags);
  if (masked != 0) sigaddset(&action.sa_mask, masked);
  sigaction(SIGBUS, &action, &replaced);
}

void install(void (*handler)(int, siginfo_t*, void*)) {
  struct sigaction action{};
  action.sa_sigaction = handler;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGBUS, &action, &replaced);
}

void say_handler(void (*handler)(int)) {
  say(handler == SIG_DFL    ? "default"
      : handler == SIG_IGN  ? "ignored"
      : handler == on_plain ? "plain"
                            : "other");
}

void show_action() {
  struct sigaction action{};
  sigaction(SIGBUS, nullptr, &action);
  if (action.sa_sigaction == on_info) {
    say("info");
  } else {
    say_handler(action.sa_handler);
  }
  const auto flags = static_cast<unsigned>(action.sa_flags);
  if ((flags & SA_SIGINFO) != 0) say("SA_SIGINFO");
  if ((flags & SA_RESETHAND) != 0) say("SA_RESETHAND");
  if ((flags & SA_RESTART) != 0) say("SA_RESTART");
  if (sigismember(&action.sa_mask, SIGBUS) == 1) say("masks-itself");
  if (sigismember(&action.sa_mask, SIGUSR1) == 1) say("masks-another");
}

void use_own_stack() {
  static constinit std::array<char, size_t{1} << 16U> bytes{};
  const stack_t stack{.ss_sp = bytes.data(), .ss_size = bytes.size()};
  sigaltstack(&stack, nullptr);
}

// The file is empty until a handler makes it longer.
void fault() {
  own_file = fileno(std::tmpfile());
  own_byte = static_cast<char*>(mmap(nullptr, kMappedBytes, PROT_WRITE, MAP_SHARED, own_file, 0)) + 100;
  std::atomic_signal_fence(std::memory_order_seq_cst);
  *static_cast<volatile char*>(own_byte) = 1;
}

void take_pending() {
  const sigset_t bus = only_bus();
  const timespec limit{10, 0};
  siginfo_t info{};
  if (sigtimedwait(&bus, &info, &limit) != SIGBUS) return;
  say("pending");
  say_cause(info);
}

void allocate(int times) {
  for (CUdeviceptr address = 0; times > 0; --times) {
    check(cuMemAlloc(&address, size_t{4} << 20U));
    check(cuMemFree(address));
  }
}

// The child takes the remaining steps.
void go_on_in_child() {
  const pid_t child = fork();
  if (child == 0) return;
  int status = 0;
  waitpid(child, &status, 0);
  say(status == 0 ? "child-ended" : WTERMSIG(status) == SIGBUS ? "child-died" : "child-failed");
  std::exit(EXIT_SUCCESS);
}

// As Python's subprocess does before its exec.
void reset_in_vfork() {
  static constinit struct sigaction standard{};
  // NOLINTBEGIN(bugprone-unsafe-functions): the call under test.
  if (vfork() == 0) _exit(sigaction(SIGBUS, &standard, nullptr));
  // NOLINTEND(bugprone-unsafe-functions)
  wait(nullptr);
}

struct Step {
  std::string_view name;
  void (*take)();
};

constexpr auto kSteps = std::to_array<Step>({
    {"cuda", start_cuda},
    {"allocate", [] { allocate(1); }},
    {"allocate-often", [] { allocate(3000); }},
    {"truncate", [] { resize_recording(0); }},
    {"signal", [] { say_handler(std::signal(SIGBUS, on_plain)); }},
    {"iso-signal", [] { say_handler(__sysv_signal(SIGBUS, on_plain)); }},
    {"unhooked-signal", [] { ssignal(SIGBUS, on_plain); }},
    {"plain", [] { install(on_plain, 0); }},
    {"once", [] { install(on_plain, SA_RESETHAND); }},
    {"nodefer", [] { install(on_plain, SA_NODEFER); }},
    {"masking", [] { install(on_plain, 0, SIGUSR1); }},
    {"onstack", [] { install(on_plain, SA_ONSTACK); }},
    {"ignore", [] { install(SIG_IGN, 0); }},
    {"info", [] { install(on_info); }},
    {"chain", [] { install(on_chain); }},
    {"restore", [] { sigaction(SIGBUS, &replaced, nullptr); }},
    {"show", show_action},
    {"own-stack", use_own_stack},
    {"block", [] { set_mask(SIG_BLOCK); }},
    {"unblock", [] { set_mask(SIG_UNBLOCK); }},
    {"mask", [] { say(is_blocked(SIGBUS) ? "blocked" : "open"); }},
    {"fault", fault},
    {"kill", [] { kill(getpid(), SIGBUS); }},
    {"raise", [] { std::raise(SIGBUS); }},
    {"wait", take_pending},
    {"fork", go_on_in_child},
    {"vfork", reset_in_vfork},
});

void take(std::string_view name) {
  for (const Step& step : kSteps) {
    if (step.name == name) return step.take();
  }
  std::abort();
}

}  // namespace

int main(int argc, char** argv) {
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  for (int i = 1; i < argc; ++i) take(argv[i]);
}
