#include "tests/preload/programs/call_counter.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>

#include <atomic>
#include <cstdlib>
#include <span>
#include <string_view>
#include <utility>

#include "tests/preload/programs/libc_malloc.h"

namespace {

constinit uintptr_t tracer_begin = 0;
constinit uintptr_t tracer_end = 0;
[[gnu::tls_model("initial-exec")]] constinit thread_local CallCounts counts{};

[[gnu::constructor]] void find_tracer() {
  const auto look_at = [](dl_phdr_info* module, size_t, void*) {
    if (!std::string_view{module->dlpi_name}.ends_with("/libgpumemtrace.so")) return 0;
    for (const auto& segment : std::span{module->dlpi_phdr, module->dlpi_phnum}) {
      if (segment.p_type != PT_LOAD || (segment.p_flags & PF_X) == 0) continue;
      tracer_begin = module->dlpi_addr + segment.p_vaddr;
      tracer_end = tracer_begin + segment.p_memsz;
    }
    return 1;
  };
  dl_iterate_phdr(look_at, nullptr);
}

void count(uint64_t& counter, const void* caller) {
  const auto address = reinterpret_cast<uintptr_t>(caller);
  if (address >= tracer_begin && address < tracer_end) ++counter;
}

template <auto kOurs>
auto* next(const char* name) {
  static constinit std::atomic<void*> found{nullptr};
  if (found == nullptr) found = dlsym(RTLD_NEXT, name);
  return reinterpret_cast<decltype(kOurs)>(found.load());
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved ones.
extern "C" {

CallCounts take_call_counts() { return std::exchange(counts, {}); }

void* malloc(size_t bytes) noexcept {
  count(counts.allocations, __builtin_return_address(0));
  return libc_malloc(bytes);
}

void* calloc(size_t items, size_t bytes) noexcept {
  count(counts.allocations, __builtin_return_address(0));
  return libc_calloc(items, bytes);
}

void* realloc(void* block, size_t bytes) noexcept {
  count(counts.allocations, __builtin_return_address(0));
  return libc_realloc(block, bytes);
}

int pthread_mutex_lock(pthread_mutex_t* mutex) noexcept {
  count(counts.locks, __builtin_return_address(0));
  return next<pthread_mutex_lock>("pthread_mutex_lock")(mutex);
}

// It takes the loader's lock.
int dl_iterate_phdr(int (*visit)(dl_phdr_info*, size_t, void*), void* state) {
  count(counts.locks, __builtin_return_address(0));
  return next<dl_iterate_phdr>("dl_iterate_phdr")(visit, state);
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
