#include "tracer/session.h"

#include <pthread.h>
#include <unistd.h>

#include <array>
#include <climits>

#include "tracer/call_scope.h"
#include "tracer/process/first_copy.h"
#include "tracer/process/loader.h"
#include "tracer/process/log.h"
#include "tracer/process/process_facts.h"
#include "tracer/process/reporter.h"

namespace gmt::tracer {
namespace {

constinit std::array<char, PATH_MAX> start_folder{};
constinit std::atomic<bool> started{false};
constinit std::atomic<bool> starting{true};
// Made beforehand, for an exit at which nothing may be allocated. Never freed.
constinit const std::string* parting_advice = nullptr;

std::filesystem::path from_start_folder(const std::filesystem::path& path) {
  // The start folder is unknown if another library's initialiser used CUDA before ours ran.
  return std::filesystem::absolute(start_folder[0] == '\0' ? "." / path : start_folder.data() / path);
}

}  // namespace

void Session::note_start_folder() {
  if (getcwd(start_folder.data(), start_folder.size()) == nullptr) start_folder[0] = '\0';
}

Session::Session(const std::vector<std::string>& environment)
    : options{parse_options(environment)},
      recorder{from_start_folder(options.output), describe_process(environment, options.run),
               options.max_size_bytes},
      library_{std::filesystem::weakly_canonical(from_start_folder(library_of(&start_folder)))},
      pid_{getpid()} {
  for (const std::string& problem : options.problems) warn(problem);
  if (options.report) parting_advice = new std::string{how_to_report(recorder.writer().path())};
  recorder.append(driver.describe());
  if (options.whole_graphs)
    whole_graph_kernels = &recorder.writer().append_counter(recording::Counter::Of::kWholeGraphKernels, 0);
}

// The mapped recording is the parent's. CUDA works in the child only if the parent had not initialised it.
void Session::leave_parents_session() {
  const Session* parents = active_.exchange(nullptr);
  if (parents == nullptr || parents->driver_is_initialised) return;
  started = false;
  starting = true;
}

Session* Session::start() noexcept {
  if (!started.exchange(true)) {
    try {
      if (is_ours(first_copy())) active_ = new Session{current_environment()};
      pthread_atfork(nullptr, nullptr, leave_parents_session);
    } catch (const std::exception& error) {
      warn(std::string{error.what()} + "; the program runs untraced (GPUMEMTRACE_OUTPUT chooses the folder)");
    }
    starting = false;
  }
  // The wait is bounded: this thread may hold the loader's lock, which the starting one needs.
  constexpr int kMaxWaitMilliseconds = 2000;
  for (int waited = 0; starting && waited < kMaxWaitMilliseconds; ++waited) usleep(1000);
  return active();
}

void Session::stop(const char* reason) noexcept {
  if (active_.exchange(nullptr) == nullptr) return;
  try {
    recorder.writer().close(recording::Stopped{reason});
    warn(std::string{reason} + "; tracing stops here and the program goes on");
  } catch (const std::exception&) {
    warn("out of host memory; tracing stops here and the program goes on");
  }
}

void Session::mark_exit() {
  if (exiting_.exchange(true)) return;

  stacks.record_modules();
  recorder.append(recording::Threads{thread_names()});
  devices.record_witnesses();
  recorder.append(recording::Exiting{recorder.now_ns()});
}

void Session::end() noexcept {
  Session* session = active();
  if (session == nullptr || session->pid_ != getpid()) return;
  // A signal handler that calls exit inside a hook may have interrupted us, or malloc, with a lock held. So
  // nothing more is recorded, not even the requests that the program's exit handlers make.
  if (CallScope::current() != nullptr) {
    active_ = nullptr;
    if (session->options.report) warn_from_signal_handler(*parting_advice);
    return;
  }
  session->guard([&] {
    active_ = nullptr;
    recording::Writer& writer = session->recorder.writer();
    writer.close(recording::End{session->recorder.now_ns()});
    if (session->options.report) report_at_exit(session->library_, writer.path());
  });
}

}  // namespace gmt::tracer
