#include "tracer/process/loader.h"

#include <dlfcn.h>

#include <atomic>

#include "interpose/arch/x86_64/machine.h"

// The linker's names for the two ends of this library.
extern "C" [[gnu::visibility("hidden")]] const char gmt_image_begin __asm__("__ehdr_start");
extern "C" [[gnu::visibility("hidden")]] const char gmt_image_end __asm__("_end");

namespace gmt::tracer {
namespace {

void* clear_error_if_null(void* result) {
  if (result == nullptr) dlerror();
  return result;
}

}  // namespace

Dlsym next_dlsym() {
  static constinit std::atomic<Dlsym> next{nullptr};
  Dlsym found = next.load(std::memory_order_relaxed);
  if (found == nullptr) {
    found = reinterpret_cast<Dlsym>(dlvsym(RTLD_NEXT, "dlsym", arch::kFirstGlibcVersion));
    next.store(found, std::memory_order_relaxed);
  }
  return found;
}

void* find_symbol(void* library, const char* name) {
  return clear_error_if_null(next_dlsym()(library, name));
}

void* loaded_library(const char* name) { return clear_error_if_null(dlopen(name, RTLD_LAZY | RTLD_NOLOAD)); }

void* load_library(const char* name, std::string* error) {
  void* library = dlopen(name, RTLD_LAZY | RTLD_LOCAL);
  if (library == nullptr) {
    const char* reason = dlerror();
    if (error != nullptr && reason != nullptr) *error = reason;
  }
  return library;
}

const char* library_of(const void* address) {
  Dl_info info{};
  return dladdr(address, &info) != 0 && info.dli_fname != nullptr ? info.dli_fname : "";
}

bool is_ours(const void* address) {
  const auto at = reinterpret_cast<uintptr_t>(address);
  return at >= reinterpret_cast<uintptr_t>(&gmt_image_begin) &&
         at < reinterpret_cast<uintptr_t>(&gmt_image_end);
}

}  // namespace gmt::tracer
