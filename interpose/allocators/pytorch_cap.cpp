#include "interpose/allocators/pytorch_cap.h"

#include <array>
#include <atomic>
#include <bit>
#include <cstdint>
#include <string_view>

#include "interpose/allocators/function_tables.h"
#include "interpose/allocators/pytorch_names.h"
#include "interpose/allocators/watching.h"
#include "tracer/process/symbol_table.h"

namespace gmt::interpose::pytorch {
namespace {

constinit std::atomic<uintptr_t> original_set_fraction{0};

// The allocator throws if it refuses the fraction, and then nothing is recorded.
template <class Index>
void set_fraction(void* self, double fraction, Index device) {
  reinterpret_cast<void (*)(void*, double, Index)>(original_set_fraction.load())(self, fraction, device);
  record([&](tracer::Session& session) {
    session.recorder.append(
        recording::CacheCapped{static_cast<uint32_t>(device), std::bit_cast<uint64_t>(fraction)});
  });
}

bool replace_set_fraction(const tracer::LoadedModule& module) {
  // The device is an int in 2.0, and a c10::DeviceIndex of one byte in the newest.
  static constexpr auto kSymbols = std::to_array<std::string_view>({
      "_ZTV" GMT_NATIVE "E",
      "_Z" GMT_NATIVE "17setMemoryFractionEdi",
      "_Z" GMT_NATIVE "17setMemoryFractionEda",
  });
  const std::vector<tracer::Extent> found = tracer::find_symbols(module, kSymbols);
  const bool takes_int = found[1].begin != 0;
  const tracer::Extent theirs = found[takes_int ? 1 : 2];
  original_set_fraction = theirs.begin;
  void* ours =
      takes_int ? reinterpret_cast<void*>(set_fraction<int>) : reinterpret_cast<void*>(set_fraction<int8_t>);
  return replace_slots(module, found[0], {{theirs, ours}});
}

}  // namespace

void watch_cap(const tracer::LoadedModule& module) {
  [[maybe_unused]] static const bool is_watched = replace_set_fraction(module);
}

void watch_cap_of_new_library() {
  record([](tracer::Session& /*session*/) {
    for (const tracer::LoadedModule& module : tracer::loaded_modules()) {
      if (std::string_view{module.path}.ends_with("/libc10_cuda.so")) watch_cap(module);
    }
  });
}

}  // namespace gmt::interpose::pytorch
