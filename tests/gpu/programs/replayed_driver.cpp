// Preloaded after the tracer, this answers a request with the bytes that a real kernel driver once gave. It
// passes for libcuda.so.1, with the one function that makes the tracer start.
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdarg>
#include <cstring>
#include <utility>

namespace {

struct Answer {
  const void* argument = nullptr;
  int result = 0;
};

constinit thread_local Answer pending;

}  // namespace

extern "C" {

[[gnu::visibility("default")]] int cuInit(unsigned /*flags*/) { return 0; }

// `argument` must last until this thread's next ioctl, which gets it as its answer.
[[gnu::visibility("default")]] void answer_next_request(const void* argument, int result) {
  pending = {argument, result};
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's names are reserved ones.
[[gnu::visibility("default")]] int ioctl(int descriptor, unsigned long code, ...) noexcept {
  va_list rest;
  va_start(rest, code);
  void* argument = va_arg(rest, void*);
  va_end(rest);
  const Answer answer = std::exchange(pending, {});
  if (answer.argument == nullptr) return static_cast<int>(syscall(SYS_ioctl, descriptor, code, argument));
  std::memcpy(argument, answer.argument, _IOC_SIZE(code));
  return answer.result;
}
}
