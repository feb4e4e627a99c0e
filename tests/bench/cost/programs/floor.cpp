// The least that a tracer can cost with CUPTI's whole records: a preload that turns kernel records on and
// throws them away. FLOOR_CUPTI names the library. FLOOR_WHOLE_GRAPHS asks for one record for each replay of
// a graph, and FLOOR_PAUSED turns records off for good after the first launches, to show what CUPTI costs
// then. With FLOOR_RESUMED they are on once more in between, as in a second window of sampled timing.
// FLOOR_DEVICE_BUFFERS lets CUPTI take device memory, as the tracer never does. FLOOR_TRANSFERS also turns on
// the records of copies and memsets, as the tracer does.
#include <cupti.h>
#include <dlfcn.h>

#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <initializer_list>
#include <thread>

namespace {

constexpr size_t kBufferBytes = size_t{256} << 10U;  // As the tracer's.

constinit std::atomic<bool> has_records{false};

// A floor that silently recorded nothing would pass for a very low one.
void require(bool holds, const char* step) {
  if (holds) return;
  std::fprintf(stderr, "floor: %s failed; FLOOR_CUPTI must name a CUPTI that suits the driver\n", step);
  std::_Exit(EXIT_FAILURE);
}

template <class Function, class... Arguments>
void call(void* cupti, const char* name, Arguments... arguments) {
  auto* function = reinterpret_cast<Function*>(dlsym(cupti, name));
  require(function != nullptr && function(arguments...) == CUPTI_SUCCESS, name);
}

void CUPTIAPI provide_buffer(uint8_t** buffer, size_t* bytes, size_t* max_records) {
  *buffer = static_cast<uint8_t*>(std::malloc(kBufferBytes));
  require(*buffer != nullptr, "malloc");
  *bytes = kBufferBytes;
  *max_records = 0;
}

void CUPTIAPI discard_buffer(CUcontext /*context*/, uint32_t /*stream*/, uint8_t* buffer, size_t /*bytes*/,
                             size_t /*used*/) {
  std::free(buffer);
  has_records = true;
}

// On a thread of its own, since CUPTI must not be called from its callbacks.
void pause_after_first_records(void* cupti) {
  while (!has_records) std::this_thread::sleep_for(std::chrono::milliseconds{10});
  constexpr CUpti_ActivityKind kKind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
  call<decltype(cuptiActivityDisable)>(cupti, "cuptiActivityDisable", kKind);
  if (secure_getenv("FLOOR_RESUMED") != nullptr) {
    call<decltype(cuptiActivityEnable)>(cupti, "cuptiActivityEnable", kKind);
    call<decltype(cuptiActivityDisable)>(cupti, "cuptiActivityDisable", kKind);
  }
  call<decltype(cuptiActivityFlushAll)>(cupti, "cuptiActivityFlushAll", 0U);
}

[[gnu::constructor]] void start() {
  const char* path = secure_getenv("FLOOR_CUPTI");
  void* cupti = path != nullptr ? dlopen(path, RTLD_NOW) : nullptr;
  require(cupti != nullptr, "dlopen");
  uint8_t in_host_memory = secure_getenv("FLOOR_DEVICE_BUFFERS") == nullptr ? 1 : 0;
  size_t bytes = sizeof in_host_memory;
  call<decltype(cuptiActivitySetAttribute)>(cupti, "cuptiActivitySetAttribute",
                                            CUPTI_ACTIVITY_ATTR_MEM_ALLOCATION_TYPE_HOST_PINNED, &bytes,
                                            &in_host_memory);
  call<decltype(cuptiActivityRegisterCallbacks)>(cupti, "cuptiActivityRegisterCallbacks", provide_buffer,
                                                 discard_buffer);
  call<decltype(cuptiActivityEnable)>(cupti, "cuptiActivityEnable", CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
  if (secure_getenv("FLOOR_TRANSFERS") != nullptr) {
    for (const CUpti_ActivityKind kind :
         {CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMCPY2, CUPTI_ACTIVITY_KIND_MEMSET})
      call<decltype(cuptiActivityEnable)>(cupti, "cuptiActivityEnable", kind);
  }
  if (secure_getenv("FLOOR_WHOLE_GRAPHS") != nullptr)
    call<decltype(cuptiActivityEnable)>(cupti, "cuptiActivityEnable", CUPTI_ACTIVITY_KIND_GRAPH_TRACE);
  if (secure_getenv("FLOOR_PAUSED") != nullptr) std::thread{pause_after_first_records, cupti}.detach();
}

}  // namespace
