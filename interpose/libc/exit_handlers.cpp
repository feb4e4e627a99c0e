// CUPTI's exit handlers free memory, which hangs if a signal handler that interrupted malloc calls exit. So
// where the tracer has brought CUPTI into the process, they are left out of such an exit.
#include <unistd.h>

#include <new>

#include "cupti/timing.h"
#include "interpose/libc/next_function.h"
#include "tracer/process/interrupted_allocator.h"

namespace gmt::interpose {
namespace {

using Function = void (*)(void*);

constinit NextFunction<int(Function, void*, void*)> next_atexit{"__cxa_atexit"};
// A library is initialised after those that it needs, so this is the last to register while CUPTI loads.
constinit std::atomic<void*> cupti_library{nullptr};

struct Handler {
  Function function;
  void* argument;
  pid_t pid;
};

[[gnu::constructor]] void find_next_atexit() { next_atexit.get(); }

void run_unless_it_may_hang(void* wrapped) {
  const Handler& handler = *static_cast<Handler*>(wrapped);
  // A forked child must not unwind, since another thread may have held the loader's lock.
  if (handler.pid != getpid() || !tracer::may_have_interrupted_allocator())
    handler.function(handler.argument);
}

int add_handler(Function function, void* argument, void* library) {
  if (cupti::is_loading) cupti_library.store(library, std::memory_order_relaxed);
  if (library == nullptr || library != cupti_library.load(std::memory_order_relaxed))
    return next_atexit.get()(function, argument, library);
  auto* handler = new (std::nothrow) Handler{function, argument, getpid()};
  return handler == nullptr ? -1 : next_atexit.get()(run_unless_it_may_hang, handler, library);
}

}  // namespace
}  // namespace gmt::interpose

extern "C" [[gnu::visibility("default")]] int gmt_cxa_atexit(void (*function)(void*), void* argument,
                                                             void* library) noexcept __asm__("__cxa_atexit");

int gmt_cxa_atexit(void (*function)(void*), void* argument, void* library) noexcept {
  return gmt::interpose::add_handler(function, argument, library);
}
