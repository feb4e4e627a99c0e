#include "cupti/timer.h"

#include <pthread.h>

#include <cstdlib>
#include <random>

#include "tracer/call_scope.h"
#include "tracer/process/blocked_signals.h"

namespace gmt::cupti {
namespace {

using std::chrono::milliseconds;

// CUPTI withholds a buffer until its last record is complete, so a small one loses less to a kill.
constexpr size_t kBufferBytes = size_t{256} << 10U;
// A new buffer costs the launching thread a page fault for every 20 records.
constexpr size_t kMaxSpareBuffers = 32;
// CUPTI's own periodic flush returns only full buffers, so an idle program's last launches would never
// arrive.
constexpr milliseconds kFlushPeriod{250};
constexpr milliseconds kWindow{50};
constexpr int kMeanPauseMs = 950;

constinit std::atomic<Timer*> the_timer{nullptr};

}  // namespace

Timer::Timer(tracer::Session& session, Library library)
    : session_{session},
      library_{std::move(library)},
      activities_{session.recorder, epoch_ns()},
      kinds_{CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMCPY2,
             CUPTI_ACTIVITY_KIND_MEMSET} {
  // With this kind on, CUPTI makes no records of a graph's nodes.
  if (session.options.whole_graphs) kinds_.push_back(CUPTI_ACTIVITY_KIND_GRAPH_TRACE);
  spare_buffers_.reserve(kMaxSpareBuffers);
  the_timer = this;
}

uint64_t Timer::epoch_ns() const {
  uint64_t now_ns = 0;
  // The first call initialises CUPTI, which takes too long to compare clocks across.
  library_.check(library_.timestamp(&now_ns), "start");
  library_.timestamp(&now_ns);
  return now_ns - session_.recorder.now_ns();
}

// From malloc, because a client that takes over may be handed one of ours and free it.
void CUPTIAPI Timer::provide_buffer(uint8_t** buffer, size_t* bytes, size_t* max_records) {
  alignas(8) static constinit std::array<uint8_t, 8> too_small_for_a_record{};
  *buffer = nullptr;
  *bytes = kBufferBytes;
  *max_records = 0;
  // In a forked child there is no session, and the lock may be held for good.
  if (Timer& timer = *the_timer; tracer::Session::active() != nullptr) {
    const std::lock_guard lock{timer.mutex_};
    if (!timer.spare_buffers_.empty()) {
      *buffer = timer.spare_buffers_.back();
      timer.spare_buffers_.pop_back();
    }
  }
  if (*buffer == nullptr) *buffer = static_cast<uint8_t*>(std::malloc(kBufferBytes));
  if (*buffer == nullptr) {  // CUPTI crashes on a null buffer.
    *buffer = too_small_for_a_record.data();
    *bytes = too_small_for_a_record.size();
  }
}

void CUPTIAPI Timer::take_buffer(CUcontext /*context*/, uint32_t /*stream*/, uint8_t* buffer, size_t bytes,
                                 size_t used) {
  if (bytes != kBufferBytes) return;
  if (tracer::Session* session = tracer::Session::active()) {
    Timer& timer = *the_timer;
    session->guard([&] { timer.consume({buffer, used}); });
    const std::lock_guard lock{timer.mutex_};
    if (timer.spare_buffers_.size() < kMaxSpareBuffers) return timer.spare_buffers_.push_back(buffer);
  }
  std::free(buffer);
}

void Timer::consume(std::span<uint8_t> buffer) {
  std::vector<const CUpti_Activity*> records;
  CUpti_Activity* record = nullptr;
  while (!buffer.empty() && library_.next_record(buffer.data(), buffer.size(), &record) == CUPTI_SUCCESS)
    records.push_back(record);
  size_t dropped = 0;
  library_.dropped_records(nullptr, 0, &dropped);
  activities_.record(records, dropped);
}

void Timer::start() {
  // CUPTI would otherwise keep its own buffers in device memory.
  uint8_t in_host_memory = 1;
  size_t bytes = sizeof in_host_memory;
  library_.check(
      library_.set_attribute(CUPTI_ACTIVITY_ATTR_MEM_ALLOCATION_TYPE_HOST_PINNED, &bytes, &in_host_memory),
      "use host memory");
  // CUPTI starts threads too.
  const tracer::BlockedSignals blocked;
  library_.check(library_.register_callbacks(provide_buffer, take_buffer), "register buffers");
  for (const CUpti_ActivityKind kind : kinds_)
    library_.check(library_.enable(kind), "enable activity records");
  try {
    thread_ = std::thread{[this] { attend(); }};
  } catch (const std::system_error& error) {
    for (const CUpti_ActivityKind kind : kinds_) library_.disable(kind);
    throw Unavailable{std::string{"a thread cannot be started: "} + error.what()};
  }
}

void Timer::count_managed_memory() {
  std::vector<CUpti_ActivityUnifiedMemoryCounterConfig> counters;
  counters.reserve(kManagedCounters.size());
  for (const auto& [counter, kind] : kManagedCounters) {
    counters.push_back({.scope = CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_SCOPE_PROCESS_ALL_DEVICES,
                        .kind = counter,
                        .enable = 1});
  }
  if (library_.configure_managed == nullptr)
    throw Unavailable{library_.path + " has no unified-memory counters"};
  const tracer::BlockedSignals blocked;
  library_.check(library_.configure_managed(counters.data(), static_cast<uint32_t>(counters.size())),
                 "set up unified-memory counters");
  library_.check(library_.enable(CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER),
                 "enable unified-memory counters");
  counts_managed_ = true;
}

// CUPTI 13.0 never frees the host's copy of a context's buffers, which are three of 3.2 MB to begin with. One
// of a twentieth of that leaves little behind, and more of them hold as many launches in flight.
void Timer::use_small_buffers() const {
  constexpr auto kSettings = std::to_array<std::pair<CUpti_ActivityAttribute, size_t>>({
      {CUPTI_ACTIVITY_ATTR_DEVICE_BUFFER_POOL_LIMIT, 5000},
      {CUPTI_ACTIVITY_ATTR_DEVICE_BUFFER_SIZE, 160'000},
      {CUPTI_ACTIVITY_ATTR_DEVICE_BUFFER_PRE_ALLOCATE_VALUE, 1},
  });
  for (auto [attribute, value] : kSettings) {
    size_t bytes = sizeof value;
    if (library_.set_attribute(attribute, &bytes, &value) != CUPTI_SUCCESS) return;
  }
}

// So that the driver calls that CUPTI makes are not taken for the program's.
template <class Work>
void Timer::as_our_own(Work work) {
  tracer::CallScope ours{session_, nullptr};
  work();
  session_.guard([&] { ours.finish(CUDA_SUCCESS); });
}

bool Timer::wait(milliseconds time) {
  for (; time > milliseconds{0}; time -= kFlushPeriod) {
    if (std::unique_lock lock{mutex_};
        stop_requested_.wait_for(lock, std::min(time, kFlushPeriod), [this] { return stopping_; }))
      return false;
    as_our_own([this] { library_.flush_all(0); });
  }
  return true;
}

void Timer::open_window(bool open) {
  as_our_own([&] {
    for (const CUpti_ActivityKind kind : kinds_) (open ? library_.enable : library_.disable)(kind);
  });
}

void Timer::attend() {
  pthread_setname_np(pthread_self(), "gpumemtrace");
  const bool samples = session_.options.timing == tracer::Timing::kSampled;
  // The first window stays open until it has seen a kernel, so that a short program has times too.
  do {
    if (!wait(samples ? kWindow : kFlushPeriod)) return;
  } while (!samples || !activities_.has_timed_a_kernel());

  // Pauses vary, or the windows could fall on the same part of every step.
  std::minstd_rand random{static_cast<uint32_t>(session_.recorder.now_ns())};
  std::uniform_int_distribution pause_ms{kMeanPauseMs / 2, kMeanPauseMs * 3 / 2};
  for (bool open = true;;) {
    // What CUPTI does to the context when a kind changes is not known to be safe during a capture.
    if (!session_.launches.any_capture()) open_window(open = !open);
    if (!wait(open ? kWindow : milliseconds{pause_ms(random)})) return;
  }
}

void Timer::stop(bool disable) {
  {
    const std::lock_guard lock{mutex_};
    stopping_ = true;
  }
  stop_requested_.notify_one();
  thread_.join();
  if (disable) {
    for (const CUpti_ActivityKind kind : kinds_) library_.disable(kind);
    if (counts_managed_) library_.disable(CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER);
  }
  library_.flush_all(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
}

}  // namespace gmt::cupti
