#include "tracer/process/first_copy.h"

#include <dlfcn.h>

#include "tracer/process/loader.h"

// No hook could serve as the mark, since other tools export the same names.
extern "C" [[gnu::visibility("default")]] void gpumemtrace_is_loaded() {}

namespace gmt::tracer {

const void* first_copy() {
  const void* mark = find_symbol(RTLD_DEFAULT, "gpumemtrace_is_loaded");
  return mark != nullptr ? mark : reinterpret_cast<const void*>(first_copy);
}

}  // namespace gmt::tracer
