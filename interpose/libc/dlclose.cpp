// After an unload the same addresses can mean other code, so each thread must look at its known stacks again.
#include "interpose/libc/next_function.h"
#include "tracer/stacks/stacks.h"

namespace gmt::interpose {
namespace {

constinit NextFunction<int(void*)> next_dlclose{"dlclose"};

[[gnu::constructor]] void find_next_dlclose() { next_dlclose.get(); }

}  // namespace
}  // namespace gmt::interpose

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's names are reserved ones.
extern "C" [[gnu::visibility("default")]] int dlclose(void* library) noexcept {
  gmt::tracer::Stacks::note_close();
  const int result = gmt::interpose::next_dlclose.get()(library);
  gmt::tracer::Stacks::note_close();
  return result;
}
