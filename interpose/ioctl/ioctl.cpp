// Watches the process's requests to the kernel driver. It never alters one and never makes one.
#include <dlfcn.h>
#include <sys/ioctl.h>

#include <atomic>
#include <cerrno>
#include <cstdarg>

#include "cupti/timing.h"
#include "interpose/ioctl/requests.h"
#include "interpose/libc/next_function.h"
#include "tracer/call_scope.h"
#include "tracer/session.h"

namespace gmt::interpose {
namespace {

constinit NextFunction<int(int, unsigned long, ...)> next_ioctl{"ioctl"};

[[gnu::constructor]] void find_next_ioctl() { next_ioctl.get(); }

int forward_and_read(tracer::CallScope& call, int fd, unsigned long request, void* argument) {
  call.details();  // Starts the clock of a call that had given no reason to.
  const int result = next_ioctl.get()(fd, request, argument);
  const int error = errno;
  if (result == 0) call.session().guard([&] { read_request(call, request, argument); });
  errno = error;
  return result;
}

int watch_request(tracer::Session& session, int fd, unsigned long request, void* argument) {
  const char* purpose = cupti::tracers_purpose();
  if (tracer::CallScope* call = tracer::CallScope::current(); call != nullptr && purpose == nullptr)
    return forward_and_read(*call, fd, request, argument);
  tracer::CallScope outside{session, nullptr};
  if (purpose != nullptr) session.guard([&] { outside.charge_to_tracer(purpose); });
  const int result = forward_and_read(outside, fd, request, argument);
  const int error = errno;
  session.guard([&] { outside.finish(CUDA_SUCCESS); });
  errno = error;
  return result;
}

}  // namespace
}  // namespace gmt::interpose

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's names are reserved ones.
extern "C" [[gnu::visibility("default")]] int ioctl(int fd, unsigned long request, ...) noexcept {
  va_list rest;
  va_start(rest, request);
  void* argument = va_arg(rest, void*);
  va_end(rest);
  if (gmt::tracer::CallScope* call = gmt::tracer::CallScope::current()) call->start_clock();
  gmt::tracer::Session* session = gmt::tracer::Session::active();
  if (session == nullptr || argument == nullptr || !gmt::interpose::is_memory_request(request)) {
    return gmt::interpose::next_ioctl.get()(fd, request, argument);
  }
  return gmt::interpose::watch_request(*session, fd, request, argument);
}
