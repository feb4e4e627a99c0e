// One attachment to CUPTI: its record kinds, its buffers, and the thread that flushes them and opens the
// windows of sampled timing.
#pragma once

#include <chrono>
#include <condition_variable>
#include <span>
#include <thread>
#include <vector>

#include "cupti/activities.h"
#include "cupti/library.h"
#include "tracer/session.h"

namespace gmt::cupti {

// There is at most one, and it is never freed, since CUPTI can hand back a buffer at any time.
class Timer {
 public:
  // These three throw Unavailable.
  Timer(tracer::Session& session, Library library);
  void start();
  void count_managed_memory();

  // For the contexts that are made from now on.
  void use_small_buffers() const;

  // Ends the thread and collects what CUPTI still holds.
  void stop(bool disable);

  [[nodiscard]] const Library& library() const { return library_; }

 private:
  static void CUPTIAPI provide_buffer(uint8_t** buffer, size_t* bytes, size_t* max_records);
  static void CUPTIAPI take_buffer(CUcontext context, uint32_t stream, uint8_t* buffer, size_t bytes,
                                   size_t used);

  [[nodiscard]] uint64_t epoch_ns() const;
  void consume(std::span<uint8_t> buffer);
  void attend();
  // Flushes as it waits. False once we are to stop.
  bool wait(std::chrono::milliseconds time);
  void open_window(bool open);
  template <class Work>
  void as_our_own(Work work);

  tracer::Session& session_;
  Library library_;
  Activities activities_;
  std::vector<CUpti_ActivityKind> kinds_;
  bool counts_managed_ = false;
  std::mutex mutex_;
  std::condition_variable stop_requested_;
  bool stopping_ = false;
  std::vector<uint8_t*> spare_buffers_;
  std::thread thread_;
};

}  // namespace gmt::cupti
