// What device memory is for. A checkpoint stores the numbers: append, never reuse.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace gmt {

enum class Category : uint8_t {
  kAllocations,
  kAsyncPools,
  kLocalMemory,
  kContext,
  kCode,
  kDeviceHeap,
  kStreams,
  kGraphs,
  kOther,
};
constexpr auto names_of(Category /*tag*/) {
  return std::to_array<std::string_view>({"allocations", "async_pools", "local_memory", "context", "code",
                                          "device_heap", "streams", "graphs", "other"});
}
inline constexpr size_t kCategories = names_of(Category{}).size();

}  // namespace gmt
