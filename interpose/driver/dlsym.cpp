// How programs that load the driver at run time, static cudart among them, come to call our thunks.
#include <dlfcn.h>

#include <string_view>

#include "interpose/arch/x86_64/thunks.h"
#include "interpose/driver/entry_points.h"
#include "tracer/process/loader.h"

namespace gmt::interpose {
namespace {

// Other libraries also have names like cuFoo, with signatures that a thunk need not fit.
bool is_in_driver(const void* function) {
  const std::string_view path = tracer::library_of(function);
  return path.substr(path.rfind('/') + 1).starts_with("libcuda.so");
}

void* dlsym_and_wrap(void* library, const char* name) {
  void* found = tracer::next_dlsym()(library, name);
  if (found == nullptr) return nullptr;
  // Our exports must not make a program believe that there is a driver. This fails as it would without us.
  if (tracer::is_ours(found) && find_loaded_definition(name, __builtin_return_address(0)) == nullptr) {
    void* volatile missing = tracer::next_dlsym()(RTLD_NEXT, name);  // Not a tail call: "next" is after us.
    return missing;
  }
  return is_in_driver(found) || is_exported(name) ? wrap_symbol(name, found) : found;
}

bool may_be_ours_to_wrap(void* library, const char* name) {
  // No library call here: a sanitizer looks up its own functions through this before it can serve any.
  if (library == RTLD_NEXT || name == nullptr || name[0] != 'c' || name[1] != 'u') return false;
  if (library == RTLD_DEFAULT || name[2] == 'p') return is_exported(name);
  return name[2] >= 'A' && name[2] <= 'Z';
}

}  // namespace
}  // namespace gmt::interpose

void* gmt_choose_dlsym(void* library, const char* name) {
  const bool wrap = gmt::interpose::may_be_ours_to_wrap(library, name);
  return reinterpret_cast<void*>(wrap ? gmt::interpose::dlsym_and_wrap : gmt::tracer::next_dlsym());
}
