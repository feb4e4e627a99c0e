// The library's load and the process's exit.
#include "interpose/lifetime.h"

#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdlib>

#include "base/bus_errors.h"
#include "cupti/timing.h"
#include "tracer/call_scope.h"
#include "tracer/session.h"

namespace gmt::interpose {
namespace {

using tracer::Session;

// A child inherits the exit handlers but not the timer's thread, and not every way to fork runs the handlers
// by which the session learns of it.
constinit std::atomic<pid_t> handlers_owner{0};

void begin_exit() {
  if (handlers_owner != getpid()) return;
  BusErrorsTaken::forget_mask();
  if (Session::is_exit_unsafe()) return Session::end();
  Session* session = Session::active();
  // The timer outlives a session that has failed, and must not be inside CUPTI while the driver shuts down.
  if (session == nullptr) return cupti::stop_timing();
  session->guard([&] {
    tracer::CallScope ours{*session, nullptr};
    cupti::stop_timing();
    session->mark_exit();
    ours.finish(CUDA_SUCCESS);
  });
}

[[gnu::constructor]] void on_load() {
  const int error = errno;
  Session::note_start_folder();
  errno = error;
}

[[gnu::destructor]] void on_unload() {
  BusErrorsTaken::forget_mask();
  Session::end();
}

}  // namespace

void run_first_at_exit() {
  // Bounded, for a program that makes contexts in a loop.
  constexpr int kMaxHandlers = 64;
  static constinit std::atomic<int> handlers{0};
  handlers_owner = getpid();
  if (handlers < kMaxHandlers && std::atexit(begin_exit) == 0) ++handlers;
}

}  // namespace gmt::interpose
