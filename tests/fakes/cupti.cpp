// CUPTI's activity API, as its headers, manual and release notes describe it. The older functions have one
// client, the last to register. The _v2 functions have one for each subscriber, and the two kinds do not mix
// until cuptiFinalize, or until a subscriber that was alone has left. A client gets its buffers only in a
// flush.
#pragma GCC visibility push(default)
#include <cupti_activity.h>
#include <cupti_version.h>
#pragma GCC visibility pop

#include <algorithm>
#include <array>
#include <atomic>
#include <bitset>
#include <cstdio>
#include <cstring>
#include <functional>
#include <list>
#include <map>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "tests/fakes/cupti_counters.h"
#include "tests/fakes/cupti_fields.h"

namespace fake {
namespace {

using KernelRecord = CUpti_ActivityKernel9;
using CopyRecord = CUpti_ActivityMemcpy5;
using PeerCopyRecord = CUpti_ActivityMemcpyPtoP4;
using MemsetRecord = CUpti_ActivityMemset4;

constexpr uint64_t kDeviceBufferBytes = 12 * kMiB;
constexpr CUptiResult kTaken = CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
constexpr uint32_t kPerThreadBuffers = 9;
constexpr uint32_t kUserDefinedRecords = 11;

struct Buffer {
  uint8_t* data = nullptr;
  size_t bytes = 0;
  size_t used_bytes = 0;
  bool has_unfinished_record = false;
  std::vector<uint8_t*> times;  // Still on the GPU's clock.
};

struct Client {
  std::function<void(Buffer&)> request;
  std::function<void(const Buffer&)> complete;
  std::bitset<CUPTI_ACTIVITY_KIND_COUNT> enabled;
  std::vector<Buffer> buffers;
  size_t dropped = 0;
  bool chooses_fields = false;
  std::map<uint32_t, ChosenFields> fields;  // By kind.
};

// What cuptiFinalize ends.
struct Attachment {
  enum class Api : uint8_t { kNone, kV1, kV2 };
  Api api = Api::kNone;
  Client only;
  std::list<Client> subscribers;
  bool allows_several = false;
  bool in_host_memory = false;
  CUpti_TimestampCallbackFunc clock = nullptr;
  std::pair<uint64_t, uint64_t> clock_start;  // On the GPU's clock and on that one.
};

struct State : Attachment {
  std::mutex mutex;
  std::mutex flush_mutex;  // A flush also waits for the buffers that another is delivering.
  uint64_t wall_ahead_ns = 1'700'000'000'000'000'000;
  std::pair<uint64_t, uint64_t> last_fit{0,
                                         wall_ahead_ns};  // Its time, and how far ahead the wall clock was.
  unsigned finalizes = 0;
  std::atomic<bool> attached{false};
  std::atomic<bool> traces_whole_graphs{false};
  std::atomic<bool> is_finalizing{false};
  std::atomic<bool> has_unfinished_work{false};
  std::atomic<bool> owes_page{false};
};

// NOLINTNEXTLINE(bugprone-throwing-static-initialization): the real one too frees memory at exit.
const std::vector<char> kFreedAtExit(4096);

State& state() { return immortal<State>(); }

uint64_t version() { return setting("FAKE_CUPTI_VERSION", 130001); }

[[noreturn]] void misuse(const char* what) {
  std::fprintf(stderr, "fake CUPTI: %s\n", what);
  std::abort();
}

template <class Visit>
void for_each_client(Visit visit) {
  visit(state().only);
  for (Client& subscriber : state().subscribers) visit(subscriber);
}

size_t enabled_kinds() {
  size_t kinds = 0;
  for_each_client([&](const Client& client) { kinds += client.enabled.count(); });
  return kinds;
}

template <class Record>
void append_for(Client& client, const Record& record) {
  const ChosenFields* fields = client.chooses_fields ? &client.fields.at(record.kind) : nullptr;
  const std::vector<uint8_t> chosen = fields != nullptr ? fields->pick_from(&record) : std::vector<uint8_t>{};
  const size_t bytes = fields != nullptr ? chosen.size() : sizeof record;
  const auto has_room = [&] {
    return client.buffers.back().used_bytes + bytes <= client.buffers.back().bytes;
  };
  if (client.buffers.empty() || !has_room()) client.request(client.buffers.emplace_back());
  if (!has_room()) {
    ++client.dropped;
    return;
  }
  Buffer& buffer = client.buffers.back();
  uint8_t* place = buffer.data + buffer.used_bytes;
  std::memcpy(place, fields != nullptr ? static_cast<const void*>(chosen.data()) : &record, bytes);
  for (const size_t offset : {offsetof(Record, start), offsetof(Record, end)})
    buffer.times.push_back(place + (fields != nullptr ? fields->offset_of(offset) : offset));
  buffer.used_bytes += bytes;
  buffer.has_unfinished_record |= record.start != 0 && record.end == 0;
}

template <class Record>
void append(Record record, CUpti_ActivityKind kind, const Work& work) {
  record.kind = kind;
  record.deviceId = static_cast<uint32_t>(work.device);
  record.streamId = work.stream;
  record.start = work.start_ns;
  record.end = work.end_ns;
  const std::lock_guard lock{state().mutex};
  for_each_client([&](Client& client) {
    if (client.enabled[kind] && client.request) append_for(client, record);
  });
}

// The local memory per thread stays zero, as it does in the real records.
void append_kernel(const Work& work) {
  count_work(work);
  KernelRecord record{};
  record.name = work.name;
  record.gridX = static_cast<int32_t>(work.grid[0]);
  record.gridY = static_cast<int32_t>(work.grid[1]);
  record.gridZ = static_cast<int32_t>(work.grid[2]);
  record.blockX = static_cast<int32_t>(work.block[0]);
  record.blockY = static_cast<int32_t>(work.block[1]);
  record.blockZ = static_cast<int32_t>(work.block[2]);
  record.dynamicSharedMemory = static_cast<int32_t>(work.dynamic_shared_bytes);
  record.staticSharedMemory = static_cast<int32_t>(work.static_shared_bytes);
  record.registersPerThread = static_cast<uint16_t>(work.registers);
  append(record, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, work);
}

void observe(const Work& work) {
  State& cupti = state();
  if (cupti.is_finalizing) misuse("work was submitted during cuptiFinalize");
  if (cupti.owes_page.exchange(false)) fake_take_page(work.device);
  if (work.start_ns != 0 && work.end_ns == 0) cupti.has_unfinished_work = true;
  if (work.is_graph_node && cupti.traces_whole_graphs) return;
  const auto copy = [&](uint8_t direction) {
    append(CopyRecord{.copyKind = direction, .bytes = work.bytes}, CUPTI_ACTIVITY_KIND_MEMCPY, work);
  };
  switch (work.kind) {
    case Work::Kind::kKernel: return append_kernel(work);
    case Work::Kind::kCopyToDevice: return copy(CUPTI_ACTIVITY_MEMCPY_KIND_HTOD);
    case Work::Kind::kCopyToHost: return copy(CUPTI_ACTIVITY_MEMCPY_KIND_DTOH);
    case Work::Kind::kCopyOnDevice: return copy(CUPTI_ACTIVITY_MEMCPY_KIND_DTOD);
    case Work::Kind::kCopyToPeer:
      return append(PeerCopyRecord{.copyKind = CUPTI_ACTIVITY_MEMCPY_KIND_PTOP, .bytes = work.bytes},
                    CUPTI_ACTIVITY_KIND_MEMCPY2, work);
    case Work::Kind::kMemset:
      return append(MemsetRecord{.bytes = work.bytes}, CUPTI_ACTIVITY_KIND_MEMSET, work);
  }
}

size_t record_bytes(const CUpti_Activity& record) {
  switch (record.kind) {
    case CUPTI_ACTIVITY_KIND_MEMCPY: return sizeof(CopyRecord);
    case CUPTI_ACTIVITY_KIND_MEMCPY2: return sizeof(PeerCopyRecord);
    case CUPTI_ACTIVITY_KIND_MEMSET: return sizeof(MemsetRecord);
    default: return sizeof(KernelRecord);
  }
}

// The GPU's times become the host's at delivery, by a line through two readings of both clocks. So a step of
// the wall clock between those stretches them.
std::function<uint64_t(uint64_t)> fit_clocks() {
  State& cupti = state();
  const auto change = [](uint64_t to, uint64_t from) {
    return static_cast<double>(static_cast<int64_t>(to - from));
  };
  const auto add = [](uint64_t time, double more) {
    return time + static_cast<uint64_t>(static_cast<int64_t>(more));
  };
  const uint64_t now_ns = clock_ns();
  if (cupti.clock != nullptr) {
    const auto start = cupti.clock_start;
    const double rate = change(cupti.clock(), start.second) / change(now_ns, start.first);
    return [=](uint64_t ns) { return add(start.second, change(ns, start.first) * rate); };
  }
  const auto last = std::exchange(cupti.last_fit, {now_ns, cupti.wall_ahead_ns});
  const double stretch = change(cupti.wall_ahead_ns, last.second) / std::max(change(now_ns, last.first), 1.0);
  return [=](uint64_t ns) { return add(ns + last.second, change(ns, last.first) * stretch); };
}

// The driver serves one copy of CUPTI.
bool attach() {
  State& cupti = state();
  if (cupti.attached) return true;
  cupti.attached = fake_attach_profiler({observe, cupti.in_host_memory ? 0 : kDeviceBufferBytes});
  if (cupti.finalizes > 0 && setting("FAKE_CUPTI_LATE_PAGE") != 0) fake_take_page(0);
  // It makes a stream each time, at the first work, and four streams share a page.
  cupti.owes_page = cupti.finalizes % 4 == 3;
  return cupti.attached;
}

// Does `work` with the client that a call is about: the subscriber, or with none the only one.
template <class Work>
CUptiResult as_client(const void* subscriber, Work work) {
  State& cupti = state();
  const std::lock_guard lock{cupti.mutex};
  const auto api = subscriber != nullptr ? Attachment::Api::kV2 : Attachment::Api::kV1;
  if (subscriber != nullptr && version() < 130200) return CUPTI_ERROR_NOT_SUPPORTED;
  if (cupti.api != Attachment::Api::kNone && cupti.api != api) return kTaken;
  const auto found = std::ranges::find(cupti.subscribers, subscriber,
                                       [](const Client& each) -> const void* { return &each; });
  if (subscriber != nullptr && found == cupti.subscribers.end()) return CUPTI_ERROR_INVALID_PARAMETER;
  cupti.api = api;
  work(subscriber != nullptr ? *found : cupti.only);
  return CUPTI_SUCCESS;
}

CUptiResult enable(const void* subscriber, CUpti_ActivityKind kind, const void* config = nullptr) {
  if (setting("FAKE_CUPTI_REFUSES") != 0) return CUPTI_ERROR_INSUFFICIENT_PRIVILEGES;
  if (!attach()) return kTaken;
  return as_client(subscriber, [&](Client& client) {
    client.enabled.set(kind);
    if (client.chooses_fields && kind != CUPTI_ACTIVITY_KIND_GRAPH_TRACE)
      client.fields.try_emplace(kind, kind, config);
    if (kind == CUPTI_ACTIVITY_KIND_GRAPH_TRACE) state().traces_whole_graphs = true;
  });
}

CUptiResult disable(const void* subscriber, CUpti_ActivityKind kind) {
  if (version() == 130000 && kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
    misuse("13.0.48 may hang in a disable");
  return as_client(subscriber, [&](Client& client) { client.enabled.reset(kind); });
}

CUptiResult subscribe(CUpti_SubscriberHandle* handle, bool is_v2, bool allows_several) {
  State& cupti = state();
  if (!cupti.attached) {
    if (!fake_attach_profiler({observe})) return kTaken;
    fake_detach_profiler();
  }
  const std::lock_guard lock{cupti.mutex};
  if (is_v2 && version() >= 130200 && cupti.api == Attachment::Api::kV1) return kTaken;
  if (!cupti.subscribers.empty() && !(allows_several && cupti.allows_several)) return kTaken;
  cupti.allows_several = allows_several && version() >= 130300;
  *handle = reinterpret_cast<CUpti_SubscriberHandle>(&cupti.subscribers.emplace_back());
  return CUPTI_SUCCESS;
}

// The header gives no error for a change of these while records are on, only consequences.
void require_records_off(const char* otherwise) {
  if (enabled_kinds() > 0) misuse(otherwise);
}

bool has_chosen_fields() { return std::ranges::any_of(state().subscribers, &Client::chooses_fields); }

uint64_t now() { return state().clock != nullptr ? state().clock() : clock_ns() + state().wall_ahead_ns; }

void complete_v2(const Client& client, void (*complete)(uint8_t*, size_t, size_t, void*),
                 const Buffer& buffer) {
  std::list<std::vector<uint64_t>> layouts;
  std::array<const uint64_t*, CUPTI_ACTIVITY_KIND_COUNT> by_kind{};
  {
    const std::lock_guard lock{state().mutex};
    for (const auto& [kind, fields] : client.fields)
      by_kind.at(kind) = layouts.emplace_back(fields.layout()).data();
  }
  std::array<uint64_t, 4> facts{sizeof facts, 0, reinterpret_cast<uintptr_t>(by_kind.data()), by_kind.size()};
  if (setting("FAKE_CUPTI_HIDES_LAYOUTS") != 0) facts[2] = 0;
  complete(buffer.data, buffer.bytes, buffer.used_bytes, facts.data());
}

CUptiResult take_dropped(const void* subscriber, size_t* dropped) {
  return as_client(subscriber, [&](Client& client) { *dropped = std::exchange(client.dropped, 0); });
}

}  // namespace

uint64_t wall_ahead_ns() {
  const std::lock_guard lock{state().mutex};
  return state().wall_ahead_ns;
}

}  // namespace fake

using fake::Client;
using fake::state;

CUptiResult cuptiGetVersion(uint32_t* version) {
  *version = static_cast<uint32_t>(fake::version());
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetResultString(CUptiResult result, const char** name) {
  *name = result == CUPTI_ERROR_INSUFFICIENT_PRIVILEGES ? "CUPTI_ERROR_INSUFFICIENT_PRIVILEGES"
                                                        : "CUPTI_ERROR_UNKNOWN";
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetTimestamp(uint64_t* timestamp) {
  const std::lock_guard lock{state().mutex};
  if (fake::has_chosen_fields()) return CUPTI_ERROR_NOT_COMPATIBLE;
  *timestamp = fake::now();
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc clock) {
  return fake::as_client(nullptr, [&](Client& /*client*/) {
    fake::require_records_off("the clock was changed while records were on");
    state().clock = clock;
    state().clock_start = {fake::clock_ns(), clock()};
  });
}

CUptiResult cuptiActivitySetAttribute(CUpti_ActivityAttribute attribute, size_t* /*bytes*/, void* value) {
  const bool places_buffers = attribute == CUPTI_ACTIVITY_ATTR_MEM_ALLOCATION_TYPE_HOST_PINNED;
  if (places_buffers && fake::setting("FAKE_CONFIDENTIAL") != 0) return CUPTI_ERROR_NOT_SUPPORTED;
  return fake::as_client(nullptr, [&](const Client& client) {
    if (attribute == fake::kPerThreadBuffers)
      fake::require_records_off("the kind of buffer was changed while records were on");
    // After cuptiFinalize, the callbacks have to come first.
    if (places_buffers && (state().finalizes == 0 || client.request))
      state().in_host_memory = *static_cast<uint8_t*>(value) != 0;
  });
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete) {
  std::this_thread::sleep_for(std::chrono::milliseconds{fake::setting("FAKE_CUPTI_START_MS")});
  return fake::as_client(nullptr, [&](Client& client) {
    client.request = [request](fake::Buffer& buffer) {
      size_t max_records = 0;
      request(&buffer.data, &buffer.bytes, &max_records);
    };
    client.complete = [complete](const fake::Buffer& buffer) {
      complete(nullptr, 0, buffer.data, buffer.bytes, buffer.used_bytes);
    };
  });
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) { return fake::enable(nullptr, kind); }

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) { return fake::disable(nullptr, kind); }

CUptiResult cuptiActivityFlushAll(uint32_t flag) {
  const bool is_forced = (flag & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED) != 0;
  if (fake::version() == 130000 && !is_forced) fake::misuse("13.0.48 may crash in a flush");
  const std::lock_guard flushing{state().flush_mutex};
  std::unique_lock lock{state().mutex};
  const auto to_host = fake::fit_clocks();
  std::vector<std::function<void()>> deliveries;
  bool has_client = false;
  fake::for_each_client([&](Client& client) {
    has_client |= static_cast<bool>(client.complete);
    for (fake::Buffer& buffer : std::exchange(client.buffers, {})) {
      if (buffer.has_unfinished_record && !is_forced) {
        client.buffers.push_back(std::move(buffer));
        continue;
      }
      for (uint8_t* place : std::exchange(buffer.times, {})) {
        uint64_t& time = *reinterpret_cast<uint64_t*>(place);
        if (time != 0) time = to_host(time);
      }
      deliveries.emplace_back([complete = client.complete, buffer] { complete(buffer); });
    }
  });
  lock.unlock();
  for (const auto& deliver : deliveries) deliver();
  return has_client ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_OPERATION;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t* buffer, size_t used_bytes, CUpti_Activity** record) {
  uint8_t* next =
      *record == nullptr ? buffer : reinterpret_cast<uint8_t*>(*record) + fake::record_bytes(**record);
  if (next >= buffer + used_bytes) return CUPTI_ERROR_MAX_LIMIT_REACHED;
  *record = reinterpret_cast<CUpti_Activity*>(next);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext /*context*/, uint32_t /*stream*/, size_t* dropped) {
  return fake::take_dropped(nullptr, dropped);
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle* subscriber, CUpti_CallbackFunc /*callback*/,
                           void* /*data*/) {
  return fake::subscribe(subscriber, false, false);
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle subscriber) {
  const std::lock_guard lock{state().mutex};
  if (fake::has_chosen_fields()) fake::misuse("user-defined records were left on for the next client");
  const size_t removed = state().subscribers.remove_if(
      [&](const Client& each) { return &each == reinterpret_cast<const Client*>(subscriber); });
  if (state().api == fake::Attachment::Api::kV2 && !state().allows_several)
    state().api = fake::Attachment::Api::kNone;
  return removed == 1 ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiFinalize() {
  if (fake::is_sampling_counters()) fake::misuse("cuptiFinalize came while the counters were being sampled");
  fake::State& cupti = state();
  std::unique_lock lock{cupti.mutex};
  if (cupti.subscribers.size() > 1) return CUPTI_SUCCESS;
  if (cupti.has_unfinished_work) fake::misuse("cuptiFinalize came before the work had finished");
  fake::for_each_client([](const Client& client) {
    if (!client.buffers.empty()) fake::misuse("cuptiFinalize came before a flush");
  });
  lock.unlock();
  cupti.is_finalizing = true;
  std::this_thread::sleep_for(std::chrono::milliseconds{3});
  if (cupti.attached.exchange(false)) fake_detach_profiler();
  cupti.is_finalizing = cupti.traces_whole_graphs = false;
  lock.lock();
  static_cast<fake::Attachment&>(cupti) = {};
  ++cupti.finalizes;
  return CUPTI_SUCCESS;
}

// Some of the headers that this is built with lack the _v2 functions, so they get their names from the
// linker.
#define FAKE_V2(function, name, ...)                                 \
  FAKE_PUBLIC CUptiResult function(__VA_ARGS__) __asm__(name "_v2"); \
  CUptiResult function(__VA_ARGS__)

FAKE_V2(subscribe_v2, "cuptiSubscribe", CUpti_SubscriberHandle* subscriber, void* /*callback*/,
        void* /*data*/, const uint64_t* words) {
  return fake::subscribe(subscriber, true, words != nullptr && words[0] > 32 && (words[4] & 0xFFU) != 0);
}

FAKE_V2(register_v2, "cuptiActivityRegisterCallbacks", void* subscriber,
        void (*request)(uint8_t**, size_t*, size_t*, void*),
        void (*complete)(uint8_t*, size_t, size_t, void*)) {
  return fake::as_client(subscriber, [&](Client& client) {
    client.request = [request](fake::Buffer& buffer) {
      size_t max_records = 0;
      request(&buffer.data, &buffer.bytes, &max_records, nullptr);
    };
    client.complete = [&client, complete](const fake::Buffer& buffer) {
      fake::complete_v2(client, complete, buffer);
    };
  });
}

FAKE_V2(set_attribute_v2, "cuptiActivitySetAttribute", void* subscriber, uint32_t attribute,
        size_t* /*bytes*/, const uint8_t* value) {
  return fake::as_client(subscriber, [&](Client& client) {
    if (attribute == fake::kPerThreadBuffers || attribute == fake::kUserDefinedRecords)
      fake::require_records_off("the kind of buffer was changed while records were on");
    if (attribute == fake::kUserDefinedRecords) client.chooses_fields = *value != 0;
    if (attribute == CUPTI_ACTIVITY_ATTR_MEM_ALLOCATION_TYPE_HOST_PINNED)
      state().in_host_memory = *value != 0;
  });
}

FAKE_V2(enable_v2, "cuptiActivityEnable", void* subscriber, CUpti_ActivityKind kind, const void* config) {
  return fake::enable(subscriber, kind, config);
}

FAKE_V2(disable_v2, "cuptiActivityDisable", void* subscriber, CUpti_ActivityKind kind) {
  return fake::disable(subscriber, kind);
}

FAKE_V2(next_record_v2, "cuptiActivityGetNextRecord", void* /*subscriber*/, uint8_t* buffer,
        size_t used_bytes, CUpti_Activity** record) {
  return cuptiActivityGetNextRecord(buffer, used_bytes, record);
}

FAKE_V2(dropped_v2, "cuptiActivityGetNumDroppedRecords", void* subscriber, void* /*context*/,
        uint32_t /*stream*/, size_t* dropped) {
  return fake::take_dropped(subscriber, dropped);
}

FAKE_V2(timestamp_v2, "cuptiGetTimestamp", void* /*subscriber*/, uint64_t* timestamp) {
  const std::lock_guard lock{state().mutex};
  *timestamp = fake::now();
  return CUPTI_SUCCESS;
}

FAKE_PUBLIC int fake_has_chosen_fields() {
  const std::lock_guard lock{state().mutex};
  return fake::has_chosen_fields() ? 1 : 0;
}

// Lets a test wait for the client's own flush. Zero means that the client is done with every record so far.
FAKE_PUBLIC size_t fake_undelivered_buffers() {
  const std::scoped_lock lock{state().flush_mutex, state().mutex};
  size_t buffers = 0;
  fake::for_each_client([&](const Client& client) { buffers += client.buffers.size(); });
  return buffers;
}

FAKE_PUBLIC size_t fake_enabled_kinds() {
  const std::lock_guard lock{state().mutex};
  return fake::enabled_kinds();
}

FAKE_PUBLIC int fake_is_attached() { return state().attached ? 1 : 0; }

FAKE_PUBLIC void fake_step_wall_clock(int64_t ns) {
  const std::lock_guard lock{state().mutex};
  state().wall_ahead_ns += static_cast<uint64_t>(ns);
}

// A clock for a profiler to register, as PyTorch's does the processor's.
FAKE_PUBLIC uint64_t fake_ticks() { return fake::clock_ns() * 3; }
