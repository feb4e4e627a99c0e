#include "recording/any_record.h"

#include <cstring>

namespace gmt::recording {
namespace {

// As format 1 has it.
Counter decode_counter(std::string_view payload) {
  uint32_t subject = 0;
  uint64_t value = 0;
  if (payload.size() < sizeof subject + sizeof value) throw DecodeError{"a counter is too short"};
  std::memcpy(&subject, payload.data(), sizeof subject);
  std::memcpy(&value, payload.data() + sizeof subject, sizeof value);
  return {static_cast<Counter::Of>(subject & 0xFFU), subject >> 8U, value};
}

template <size_t kIndex = 0>
std::optional<Record> decode_from(Type type, std::string_view payload) {
  if constexpr (kIndex == std::variant_size_v<Record>) {
    return std::nullopt;
  } else {
    using T = std::variant_alternative_t<kIndex, Record>;
    if constexpr (HasFields<T>) {
      if (type == T::kType) return decode<T>(payload);
    }
    return decode_from<kIndex + 1>(type, payload);
  }
}

}  // namespace

std::optional<Record> decode_record(Type type, std::string_view payload) {
  if (type == Type::kProcess) throw DecodeError{"a second process begins"};
  return type == Type::kCounter ? decode_counter(payload) : decode_from(type, payload);
}

}  // namespace gmt::recording
