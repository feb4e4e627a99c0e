// The driver call in flight on a thread. Requests to the kernel driver are charged to it as they pass.
#pragma once

#include <cuda.h>

#include <optional>

#include "recording/records.h"

namespace gmt::tracer {

class Session;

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

  // For details that matter only if the call turns out to be recorded.
  recording::Call& details();

  // Before the tracer's own work, which is not the call's.
  void stop_clock() {
    if (call_ && !is_plain_ && call_->duration_ns == 0) call_->duration_ns = elapsed_ns(*call_);
  }

  // At any request to the kernel driver. An allocation has no start until then, since most make none.
  void start_clock();

  [[nodiscard]] bool made_requests() const { return made_requests_; }

  [[nodiscard]] bool allocates_device_memory() const;

  void block_requested(recording::Block block);
  void block_freed(uint64_t handle);

  // Records the call if there is anything to say about it.
  void finish(CUresult result) {
    if (call_ || (result != CUDA_SUCCESS && result != CUDA_ERROR_NOT_READY)) record(result);
  }

 private:
  void record(CUresult result);
  bool record_plain(const recording::Call& call);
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
  bool made_requests_ = false;
  bool is_plain_ = false;  // So far it can be recorded as a recording::PlainCall.
  uint64_t granted_bytes_ = 0;
  std::optional<recording::Call> call_;
};

}  // namespace gmt::tracer
