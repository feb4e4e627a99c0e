// CUPTI's activity API. There is one client, the last to register, and it gets its buffers only in a flush.
#pragma GCC visibility push(default)
#include <cupti_activity.h>
#pragma GCC visibility pop

#include <algorithm>
#include <bitset>
#include <cstring>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "tests/fakes/profiler.h"

namespace fake {
namespace {

using KernelRecord = CUpti_ActivityKernel9;
using CopyRecord = CUpti_ActivityMemcpy5;
using PeerCopyRecord = CUpti_ActivityMemcpyPtoP4;
using MemsetRecord = CUpti_ActivityMemset4;

constexpr uint64_t kDeviceBufferBytes = 12 * kMiB;

struct Buffer {
  uint8_t* data = nullptr;
  size_t bytes = 0;
  size_t used_bytes = 0;
  bool has_unfinished_record = false;
};

struct State {
  std::mutex mutex;
  std::mutex flush_mutex;  // A flush also waits for the buffers that another is delivering.
  CUpti_BuffersCallbackRequestFunc request = nullptr;
  CUpti_BuffersCallbackCompleteFunc complete = nullptr;
  std::bitset<CUPTI_ACTIVITY_KIND_COUNT> enabled;
  std::vector<Buffer> buffers;
  size_t dropped = 0;
  bool in_host_memory = false;
  bool attached = false;
};

// NOLINTNEXTLINE(bugprone-throwing-static-initialization): the real one too frees memory at exit.
const std::vector<char> kFreedAtExit(4096);

State& state() { return immortal<State>(); }

template <class Record>
void append(Record record, CUpti_ActivityKind kind, const Work& work) {
  State& cupti = state();
  const std::lock_guard lock{cupti.mutex};
  if (!cupti.enabled[kind] || cupti.request == nullptr) return;
  const auto has_room = [&] {
    return cupti.buffers.back().used_bytes + sizeof record <= cupti.buffers.back().bytes;
  };
  if (cupti.buffers.empty() || !has_room()) {
    Buffer& fresh = cupti.buffers.emplace_back();
    size_t max_records = 0;
    cupti.request(&fresh.data, &fresh.bytes, &max_records);
  }
  if (!has_room()) {
    ++cupti.dropped;
    return;
  }
  record.kind = kind;
  record.deviceId = static_cast<uint32_t>(work.device);
  record.streamId = work.stream;
  record.start = work.start_ns;
  record.end = work.end_ns;
  Buffer& buffer = cupti.buffers.back();
  std::memcpy(buffer.data + buffer.used_bytes, &record, sizeof record);
  buffer.used_bytes += sizeof record;
  buffer.has_unfinished_record |= work.start_ns != 0 && work.end_ns == 0;
}

// The local memory per thread stays zero, as it does in the real records.
void append_kernel(const Work& work) {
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

}  // namespace
}  // namespace fake

using fake::state;

CUptiResult cuptiGetResultString(CUptiResult result, const char** name) {
  *name = result == CUPTI_ERROR_INSUFFICIENT_PRIVILEGES ? "CUPTI_ERROR_INSUFFICIENT_PRIVILEGES"
                                                        : "CUPTI_ERROR_UNKNOWN";
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetTimestamp(uint64_t* timestamp) {
  *timestamp = fake::clock_ns();
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivitySetAttribute(CUpti_ActivityAttribute attribute, size_t* /*bytes*/, void* value) {
  if (attribute == CUPTI_ACTIVITY_ATTR_MEM_ALLOCATION_TYPE_HOST_PINNED) {
    state().in_host_memory = *static_cast<uint8_t*>(value) != 0;
  }
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete) {
  std::this_thread::sleep_for(std::chrono::milliseconds{fake::setting("FAKE_CUPTI_START_MS")});
  const std::lock_guard lock{state().mutex};
  state().request = request;
  state().complete = complete;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
  if (fake::setting("FAKE_CUPTI_REFUSES") != 0) return CUPTI_ERROR_INSUFFICIENT_PRIVILEGES;
  if (!state().attached) {
    state().attached =
        fake_attach_profiler({fake::observe, state().in_host_memory ? 0 : fake::kDeviceBufferBytes});
    if (!state().attached) return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
  }
  const std::lock_guard lock{state().mutex};
  state().enabled.set(kind);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
  const std::lock_guard lock{state().mutex};
  state().enabled.reset(kind);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushAll(uint32_t flag) {
  const std::lock_guard flushing{state().flush_mutex};
  std::unique_lock lock{state().mutex};
  const auto complete = state().complete;
  if (complete == nullptr) return CUPTI_ERROR_INVALID_OPERATION;
  std::vector<fake::Buffer> ready;
  for (const fake::Buffer& buffer : std::exchange(state().buffers, {})) {
    const bool withheld = buffer.has_unfinished_record && (flag & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED) == 0;
    (withheld ? state().buffers : ready).push_back(buffer);
  }
  lock.unlock();
  for (const fake::Buffer& buffer : ready) complete(nullptr, 0, buffer.data, buffer.bytes, buffer.used_bytes);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t* buffer, size_t used_bytes, CUpti_Activity** record) {
  uint8_t* next =
      *record == nullptr ? buffer : reinterpret_cast<uint8_t*>(*record) + fake::record_bytes(**record);
  if (next >= buffer + used_bytes) return CUPTI_ERROR_MAX_LIMIT_REACHED;
  *record = reinterpret_cast<CUpti_Activity*>(next);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext /*context*/, uint32_t /*stream*/, size_t* dropped) {
  const std::lock_guard lock{state().mutex};
  *dropped = std::exchange(state().dropped, 0);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiFinalize() {
  if (std::exchange(state().attached, false)) fake_detach_profiler();
  return CUPTI_SUCCESS;
}

// Lets a test wait for the client's own flush. Zero means that the client is done with every record so far.
FAKE_PUBLIC size_t fake_undelivered_buffers() {
  const std::scoped_lock lock{state().flush_mutex, state().mutex};
  return state().buffers.size();
}
