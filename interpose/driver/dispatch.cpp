// Where every driver call of the program passes.
#include <bit>

#include "cupti/driver_gate.h"
#include "cupti/timing.h"
#include "interpose/allocators/pytorch_cap.h"
#include "interpose/allocators/xla.h"
#include "interpose/driver/driver_call.h"
#include "tracer/process/loader.h"
#include "tracer/session.h"

namespace gmt::interpose {
namespace {

using tracer::Session;

struct Attempt {
  CUresult result;
  bool allocation_refused;
};

[[gnu::always_inline]] inline void finish(tracer::CallScope& call, const EntryPoint& entry, CUresult result) {
  call.session().guard([&] {
    call.finish(result);
    if (entry.copies && result == CUDA_SUCCESS) call.session().launches.progress().note_copy();
    if (tracer::Failures::lacks_context() && result == CUDA_SUCCESS) [[unlikely]]
      call.session().failures.note_success();
  });
}

[[gnu::always_inline]] inline Attempt attempt(Session& session, const EntryPoint& entry,
                                              const Arguments& arguments) {
  DriverCall call{session, entry, arguments};
  if (entry.hook != nullptr) session.guard([&] { entry.hook(call); });
  call.forward();
  finish(call, entry, call.result());
  return {call.result(), call.result() == CUDA_ERROR_OUT_OF_MEMORY && call.allocates_device_memory()};
}

[[gnu::cold, gnu::noinline]] CUresult reclaim_and_retry(Session& session, const EntryPoint& entry,
                                                        const Arguments& arguments) {
  using Outcome = recording::Reclaim::Outcome;
  CUresult result = CUDA_ERROR_OUT_OF_MEMORY;
  const int error = errno;
  session.guard([&] {
    std::optional<recording::Reclaim> reclaim = session.reclaimer.reclaim();
    if (!reclaim) return;
    if (reclaim->outcome == Outcome::kRetryFailed) result = attempt(session, entry, arguments).result;
    if (result == CUDA_SUCCESS) reclaim->outcome = Outcome::kRetrySucceeded;
    session.recorder.append(*reclaim);
  });
  errno = error;
  return result;
}

[[gnu::always_inline]] inline int trace(Session* session, const EntryPoint& entry,
                                        const Arguments& arguments) {
  // A call from inside another is the driver's, CUPTI's or a second interposer's, and belongs to the outer
  // one.
  if (session == nullptr || tracer::CallScope::current() != nullptr) return arguments.call(entry.real);
  const Attempt first = attempt(*session, entry, arguments);
  if (first.allocation_refused && session->options.reclaim_local_memory)
    return reclaim_and_retry(*session, entry, arguments);
  return first.result;
}

// A runtime that is too new for the driver gives up before cuInit, so this is all that can be seen of it.
void note_version_asked(int version) {
  constexpr int kMajor = 1000;
  constexpr int kFirstWithLookups = 11030;
  static constinit std::atomic<int> newest{kFirstWithLookups};
  if (version / kMajor <= newest / kMajor || tracer::CallScope::current() != nullptr) return;
  newest = version;
  const int error = errno;
  if (const int supported = tracer::driver_cuda_version();
      supported != 0 && version / kMajor > supported / kMajor) {
    if (Session* session = Session::start()) {
      session->is_bystander = false;
      session->guard([&] {
        session->recorder.append(
            recording::Demand{static_cast<uint32_t>(version), session->stacks.capture()});
      });
    }
  }
  errno = error;
}

int get_proc_address(const EntryPoint& entry, const Arguments& arguments) {
  note_version_asked(arguments.get<int>(2));
  const int result = arguments.call(entry.real);
  const auto* name = arguments.get<const char*>(0);
  auto* function = arguments.get<void**>(1);
  if (result == CUDA_SUCCESS && name != nullptr && function != nullptr) {
    *function = wrap_proc_address(name, arguments.get<uint64_t>(3), *function, entry.real);
  }
  return result;
}

[[gnu::cold, gnu::noinline]] int dispatch_rare(const EntryPoint& entry, const Arguments& arguments) {
  if (entry.role == Role::kCupti) {
    return cupti::pass_on({entry.name.data(), entry.real, arguments.caller(), arguments.registers},
                          [&] { return arguments.call(entry.real); });
  }
  if (entry.real == nullptr) return CUDA_ERROR_SHARED_OBJECT_SYMBOL_NOT_FOUND;
  if (entry.role == Role::kGetProcAddress) return get_proc_address(entry, arguments);
  const int error = errno;
  resolve_exports();
  Session* session = Session::start();
  xla::watch_new_libraries();
  pytorch::watch_cap_of_new_library();
  errno = error;
  return trace(session, entry, arguments);
}

[[gnu::cold, gnu::noinline]] void finish_query(const EntryPoint& entry, CUresult result) {
  Session* session = Session::active();
  if (session == nullptr || tracer::CallScope::current() != nullptr) return;
  const int error = errno;
  tracer::CallScope call{*session, entry.name.data()};
  finish(call, entry, result);
  errno = error;
}

// For a launch that failed or took memory, or that makes a report of progress due.
[[gnu::cold, gnu::noinline]] void finish_launch(tracer::CallScope& call, const tracer::KnownShape& shape,
                                                CUresult result) {
  const int error = errno;
  call.session().guard([&] {
    if (result == CUDA_SUCCESS) call.session().launches.progress().note_launches(1);
    if (result == CUDA_SUCCESS && !call.made_requests()) return;
    call.details().action = recording::Action::kLaunch;
    call.details().shape = shape.id;
    call.finish(result);
  });
  errno = error;
}

// A launch that its thread has repeated, and that succeeds, is only counted. Any other goes to its hook.
template <auto kForward>
[[gnu::always_inline]] inline int count_launch(uint64_t thunk, const Arguments& arguments,
                                               const tracer::Launch& launch) {
  Session* session = Session::active();
  const bool is_plain = session != nullptr && tracer::CallScope::current() == nullptr &&
                        !tracer::Failures::lacks_context() &&
                        !cupti::is_window_open.load(std::memory_order_relaxed);
  const auto* known = is_plain ? session->launches.recall_on_thread(launch) : nullptr;
  if (known == nullptr) [[unlikely]]
    return dispatch(thunk, Arguments{arguments});
  const EntryPoint& entry = resolved_entry_point(thunk);
  const cupti::InDriver in_driver{arguments.caller()};
  tracer::CallScope call{*session, entry.name.data()};
  const auto result = static_cast<CUresult>((arguments.*kForward)(entry.real));
  if (result == CUDA_SUCCESS) tracer::Launches::count(*known);
  if (result != CUDA_SUCCESS || call.made_requests() || !tracer::Progress::note_launch_quietly()) [[unlikely]]
    finish_launch(call, *known->shape, result);
  return result;
}

}  // namespace

[[gnu::noinline]] int dispatch(uint64_t thunk, const Arguments& arguments) {
  const EntryPoint& entry = entry_point(thunk, arguments.caller());
  if (entry.role == Role::kQuery || entry.role == Role::kContextQuery)
    return dispatch_query(thunk, arguments);
  if (entry.role != Role::kDriver || entry.real == nullptr) return dispatch_rare(entry, arguments);
  const cupti::InDriver in_driver{arguments.caller()};
  const int result = trace(Session::active(), entry, arguments);
  if (entry.switches_context) tracer::Launches::forget_context();
  if (cupti::is_window_open.load(std::memory_order_relaxed) && result == CUDA_SUCCESS) [[unlikely]]
    cupti::follow_driver_call(entry.name.data());
  return result;
}

// It matters only if it fails, or follows a failure.
int dispatch_query(uint64_t thunk, const Arguments& arguments) {
  const EntryPoint& entry = resolved_entry_point(thunk);
  if (cupti::InDriver::is_this_thread()) return arguments.call_with_few(entry.real);
  const cupti::InDriver in_driver{arguments.caller()};
  const int result = arguments.call_with_few(entry.real);
  if (result != CUDA_SUCCESS || tracer::Failures::lacks_context()) [[unlikely]]
    finish_query(entry, static_cast<CUresult>(result));
  return result;
}

int dispatch_launch(uint64_t thunk, const Arguments& arguments) {
  const auto number = [&](size_t index) { return arguments.get<uint32_t>(index); };
  return count_launch<&Arguments::call_with_eleven>(thunk, arguments,
                                                    {arguments.get<void*>(0),
                                                     {number(1), number(2), number(3)},
                                                     {number(4), number(5), number(6)},
                                                     number(7)});
}

int dispatch_launch_ex(uint64_t thunk, const Arguments& arguments) {
  const auto* config = arguments.get<const CUlaunchConfig*>(0);
  if (config == nullptr) return dispatch(thunk, Arguments{arguments});
  return count_launch<&Arguments::call_with_few>(thunk, arguments,
                                                 tracer::launch_of(arguments.get<void*>(1), *config));
}

}  // namespace gmt::interpose
