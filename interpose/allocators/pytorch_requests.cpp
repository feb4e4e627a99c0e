// The allocator takes listeners for its trace from 2.2 on. Its functions are hidden, so they are found in its
// library's symbol table.
#include "interpose/allocators/pytorch_requests.h"

#include <array>
#include <atomic>
#include <cstdint>
#include <functional>
#include <string_view>
#include <utility>

#include "base/scope_exit.h"
#include "interpose/allocators/function_tables.h"
#include "interpose/allocators/pytorch_cap.h"
#include "interpose/allocators/pytorch_names.h"
#include "interpose/allocators/watching.h"
#include "tracer/process/symbol_table.h"

namespace gmt::interpose::pytorch {
namespace {

// As the headers of 2.2 to 2.16 have it.
struct TraceEntry {
  enum Action : int32_t {
    kAllocation = 0,
    kFreeRequested = 1,
    kFreeCompleted = 2,
    kOutOfMemory = 8
  };  // NOLINT(performance-enum-size)
  Action action;
  int32_t device;
  uint64_t address;
  std::array<void*, 2> context;
  uint64_t stream;
  uint64_t bytes;
  std::pair<uint64_t, uint64_t> pool;  // From 2.8, where emptyCache takes one too.
};

// Their places in kRequestSymbols.
enum RequestSymbol : uint8_t { kInstance, kTable, kAttachOld, kAttachNew, kEmptyAll, kEmptyPool };

constexpr auto kRequestSymbols = std::to_array<std::string_view>({
    "_Z" GMT_NAMESPACE "9allocatorE",
    "_ZTV" GMT_NATIVE "E",
    "_Z" GMT_NATIVE "27attachAllocatorTraceTrackerESt8functionIFvRKNS1_10TraceEntryEEE",
    "_Z" GMT_NATIVE
    "27attachAllocatorTraceTrackerESt8functionIFvRKNS_22CachingDeviceAllocator10TraceEntryEEE",
    "_Z" GMT_NATIVE "10emptyCacheEv",
    "_Z" GMT_NATIVE "10emptyCacheESt4pairIyyE",
});

constinit std::atomic<bool> has_looked{false};
constinit std::atomic<uintptr_t> original_empty_cache{0};

// A graph's pool counts in one half, and one that the program makes in the other.
uint64_t id_of_pool(uint64_t first, uint64_t second) { return first << 32U | second; }

[[gnu::noinline]] void note_completed(uint64_t address) {
  record([&](tracer::Session& session) {
    session.recorder.of_thread().append(recording::FreeCompleted{address});
  });
}

template <bool kHasPool>
[[gnu::hot]] void on_entry(const TraceEntry& entry) {
  tracer::Tensors::Told& told = tracer::Tensors::told();
  if (entry.action == TraceEntry::kAllocation || entry.action == TraceEntry::kOutOfMemory) {
    told.address = entry.address;
    told.asked_bytes = entry.bytes;
    told.pool = {entry.stream + 1, kHasPool ? id_of_pool(entry.pool.first, entry.pool.second) : 0};
  } else if (entry.action == TraceEntry::kFreeRequested) {
    told.unfinished_free = entry.address;
  } else if (entry.action == TraceEntry::kFreeCompleted &&
             std::exchange(told.unfinished_free, 0) != entry.address) {
    note_completed(entry.address);
  }
}

// A pair of integers is passed as two. The allocator's exceptions pass through.
template <class... Pool>
void empty_cache(void* self, Pool... pool) {
  record([&](tracer::Session& session) {
    recording::CacheEmptied emptied;
    if constexpr (sizeof...(pool) > 0) emptied.pool = id_of_pool(pool...);
    session.recorder.append(emptied);
  });
  tracer::Tensors::told().is_emptying = true;
  const ScopeExit end{[] { tracer::Tensors::told().is_emptying = false; }};
  reinterpret_cast<void (*)(void*, Pool...)>(original_empty_cache.load())(self, pool...);
}

void watch_allocator(const tracer::LoadedModule& module, tracer::Session& session) {
  // It changes the same table, so it must have finished.
  watch_cap(module);
  const std::vector<tracer::Extent> found = tracer::find_symbols(module, kRequestSymbols);
  const bool has_pools = found[kEmptyPool].begin != 0;
  const tracer::Extent empty = found[has_pools ? kEmptyPool : kEmptyAll];
  original_empty_cache = empty.begin;
  void* ours = has_pools ? reinterpret_cast<void*>(empty_cache<uint64_t, uint64_t>)
                         : reinterpret_cast<void*>(empty_cache<>);
  if (!replace_slots(module, found[kTable], {{empty, ours}})) return;
  session.tensors.note_emptying_is_seen();

  const tracer::Extent attach = found[found[kAttachNew].begin != 0 ? kAttachNew : kAttachOld];
  if (slot_of(module, found[kTable], attach) == nullptr || found[kInstance].begin == 0) return;
  void* instance = *reinterpret_cast<void**>(found[kInstance].begin);
  if (instance == nullptr || !found[kTable].has(*static_cast<uintptr_t*>(instance))) return;
  using Tracker = std::function<void(const TraceEntry&)>;
  reinterpret_cast<void (*)(void*, Tracker)>(attach.begin)(instance,
                                                           has_pools ? on_entry<true> : on_entry<false>);
}

[[gnu::cold, gnu::noinline]] void look_for_allocator(const void* caller) {
  if (!is_watching() || has_looked.exchange(true)) return;
  record([&](tracer::Session& session) {
    for (const tracer::LoadedModule& module : tracer::loaded_modules()) {
      if (module.extent.has(reinterpret_cast<uintptr_t>(caller))) watch_allocator(module, session);
    }
  });
}

}  // namespace

void watch_requests(const void* caller) {
  if (!has_looked.load(std::memory_order_relaxed)) look_for_allocator(caller);
}

}  // namespace gmt::interpose::pytorch
