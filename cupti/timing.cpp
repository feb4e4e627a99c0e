#include "cupti/timing.h"

#include <unistd.h>

#include <cstdlib>

#include "cupti/timer.h"
#include "tracer/call_scope.h"
#include "tracer/process/loader.h"
#include "tracer/process/log.h"
#include "tracer/process/process_facts.h"

namespace gmt::cupti {
namespace {

using State = recording::TimingState::State;
using tracer::Session;

constinit std::atomic<Timer*> timer{nullptr};
constinit std::atomic<bool> running{false};
// Set before `running`. The timer outlives a session that has failed, but its thread is in no forked child.
constinit Session* timed_session = nullptr;
constinit std::atomic<pid_t> timed_process{0};
constinit std::atomic<bool> program_uses_cupti{false};

void record_state(Session& session, State state, std::string_view detail) {
  session.recorder.append(recording::TimingState{state, session.recorder.now_ns(), std::string{detail}});
}

void count_managed_memory(Session& session) {
  std::string problem;
  try {
    timer.load()->count_managed_memory();
  } catch (const Unavailable& error) {
    problem = error.what();
    tracer::warn("managed memory's faults are not counted: " + problem);
  }
  record_state(session, State::kCountingManaged, problem);
}

// Nsight Systems, Nsight Compute and compute-sanitizer come in through the driver, and exclude other tools.
bool another_tool_is_attached() {
  const auto is_set = [](const char* name) { return secure_getenv(name) != nullptr; };
  return is_set("CUDA_INJECTION64_PATH") || is_set("NV_NSIGHT_INJECTION_PORT_BASE") ||
         is_set("NV_SANITIZER_INJECTION_PORT_BASE");
}

void start_or_explain(Session& session) {
  if (session.options.timing == tracer::Timing::kOff) return record_state(session, State::kOff, {});
  if (program_uses_cupti) return record_state(session, State::kTakenOver, "the program's own profiler");
  if (another_tool_is_attached()) return record_state(session, State::kTakenOver, "another CUDA tool");
  try {
    timer = new Timer{
        session, load_library(session.options.cupti, static_cast<uint32_t>(tracer::driver_cuda_version()))};
    timer.load()->start();
    timed_session = &session;
    timed_process = getpid();
    running = true;
    record_state(session, State::kOn, timer.load()->library().path);
    if (session.options.timing == tracer::Timing::kSampled) record_state(session, State::kSampled, {});
    if (session.options.count_managed) count_managed_memory(session);
  } catch (const Unavailable& error) {
    record_state(session, State::kUnavailable, error.what());
    // A rank has one line, at its end, and that names the gap.
    if (!tracer::is_rank(tracer::current_environment()))
      tracer::warn(std::string{"launches are not timed: "} + error.what());
  }
}

}  // namespace

void start_timing(Session& session) {
  static constinit std::atomic<bool> tried{false};
  static constinit std::atomic<bool> settled{false};
  if (!tried.exchange(true)) {
    session.guard([&] { start_or_explain(session); });
    settled = true;
  }
  // A thread that went ahead would launch untimed. The wait is bounded: this thread may hold the loader's
  // lock, which loading CUPTI needs.
  constexpr int kMaxWaitMilliseconds = 2000;
  for (int waited = 0; !settled && waited < kMaxWaitMilliseconds; ++waited) usleep(1000);
}

void expect_more_contexts() {
  static constinit std::atomic<bool> is_expected{false};
  if (running && !is_expected.exchange(true)) timer.load()->use_small_buffers();
}

void stop_timing() {
  if (running.exchange(false)) timer.load()->stop(false);
}

void yield_timing(const void* their_entry, std::string_view caller) {
  program_uses_cupti = true;
  const bool exits_inside_hook = Session::active() == nullptr && tracer::CallScope::current() != nullptr;
  if (timed_process != getpid() || exits_inside_hook || !running.exchange(false)) return;
  Session* session = timed_session;
  session->guard([&] {
    tracer::CallScope ours{*session, nullptr};
    Timer& current = *timer.load();
    current.stop(true);
    // Two copies of CUPTI cannot both be attached to the driver.
    if (current.library().path != tracer::library_of(their_entry)) current.library().finalize();
    record_state(*session, State::kTakenOver, caller.substr(caller.rfind('/') + 1));
    ours.finish(CUDA_SUCCESS);
  });
}

}  // namespace gmt::cupti
