// The driver call in flight on a thread. Requests to the kernel driver are charged to it as they pass.
#pragma once

#include <cuda.h>

#include <optional>

#include "recording/records.h"

namespace gmt::tracer {

class Session;

// What a call asks for, as a recording::Call has it.
struct Asked {
  recording::Action action = recording::Action::kNone;
  recording::Resource resource = recording::Resource::kNone;
  uint64_t handle = 0;
  uint64_t bytes = 0;
  uint64_t detail = 0;
};

// Most calls change nothing, and then this costs two stores. The record is made only once it is needed.
class CallScope {
 public:
  // `api` is null for what is no driver call: a request outside any, or the tracer's own work.
  CallScope(Session& session, const char* api) : session_{session}, api_{api}, outer_{current_} {
    current_ = this;
  }
  ~CallScope() { current_ = outer_; }
  CallScope(const CallScope&) = delete;
  CallScope& operator=(const CallScope&) = delete;

  static CallScope* current() { return current_; }

  [[nodiscard]] Session& session() const { return session_; }

  // Before forwarding a call that can change device memory: starts its clock and, if need be, polls.
  void watch();

  // Says what the call asks for, and has it recorded. Implies watch().
  recording::Call& describe(recording::Action action,
                            recording::Resource resource = recording::Resource::kNone);

  // In the place of describe(), around the calls that programs make by the million. One that succeeds and
  // takes nothing from the kernel driver is then recorded with no lock and no heap.
  void begin_frequent(recording::Action action);
  void end_frequent(const Asked& asked, bool succeeded);

  // For each of the things that a batch has done, as if it had been a call of its own.
  void record_part(const Asked& asked);

  // For details that matter only if the call turns out to be recorded.
  recording::Call& details();

  // For a scope that is no driver call. Its blocks get this name, and no line of the program.
  void charge_to_tracer(const char* purpose);

  // Before the tracer's own work, which is not the call's.
  void stop_clock() {
    if (call_ && call_->duration_ns == 0) call_->duration_ns = elapsed_ns(*call_);
  }

  // At any request to the kernel driver. A frequent allocation has no start until then, since most make none.
  void start_clock();

  [[nodiscard]] bool made_requests() const { return made_requests_; }

  [[nodiscard]] bool allocates_device_memory() const;

  void block_requested(recording::Block block);
  void block_freed(uint64_t handle);

  // Records the call if there is anything to say about it.
  void finish(CUresult result) {
    if (call_ || (result != CUDA_SUCCESS && result != CUDA_ERROR_NOT_READY)) record(result);
  }

  // For a call that succeeded, so that what is recorded next comes after it.
  void finish_early() {
    finish(CUDA_SUCCESS);
    call_.reset();
  }

 private:
  void record(CUresult result);
  void record_plain(const Asked& asked);
  void describe_fully(const Asked& asked);
  uint64_t note_request();
  [[nodiscard]] uint64_t elapsed_ns(const recording::Call& call) const;
  void read_context(recording::Call& call);
  [[nodiscard]] std::optional<uint64_t> poll() const;

  // The initial-exec model never allocates, so this can be read inside ioctl on any thread at any time.
  [[gnu::tls_model("initial-exec")]] static constinit inline thread_local CallScope* current_ = nullptr;

  Session& session_;
  const char* api_;
  CallScope* outer_;
  bool described_ = false;
  bool is_tracers_ = false;
  bool made_requests_ = false;
  bool is_frequent_ = false;
  uint64_t start_ns_ = 0;  // Of a frequent call.
  uint64_t granted_bytes_ = 0;
  std::optional<recording::Call> call_;
};

}  // namespace gmt::tracer
