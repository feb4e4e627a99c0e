#include "tracer/stacks/python_encodings.h"

#include <algorithm>
#include <array>
#include <cstring>

namespace gmt::tracer {
namespace {

uint32_t as_line(int64_t line) { return static_cast<uint32_t>(std::clamp<int64_t>(line, 0, INT32_MAX)); }

// 3.10: pairs of a length in bytes of code and a change of line.
uint32_t line_in_pairs(std::string_view table, int64_t line, int64_t instruction) {
  constexpr int8_t kNoLine = -128;
  int64_t end_bytes = 0;
  for (; table.size() >= 2; table.remove_prefix(2)) {
    end_bytes += static_cast<uint8_t>(table[0]);
    const auto change = static_cast<int8_t>(table[1]);
    if (change != kNoLine) line += change;
    if (instruction * 2 < end_bytes) return change == kNoLine ? 0 : as_line(line);
  }
  return 0;
}

// Six bits a byte, the lowest first; bit 6 says that more follow. The number's lowest bit is its sign.
int64_t signed_varint(std::string_view bytes) {
  uint64_t bits = 0;
  unsigned shift = 0;
  for (const unsigned char byte : bytes.substr(0, 6)) {
    bits |= uint64_t{byte & 0x3FU} << shift;
    shift += 6;
    if ((byte & 0x40U) == 0) break;
  }
  const auto magnitude = static_cast<int64_t>(bits >> 1U);
  return (bits & 1U) != 0 ? -magnitude : magnitude;
}

// From 3.11: only an entry's first byte has bit 7. It holds a form and a count of instructions.
uint32_t line_in_locations(std::string_view table, int64_t line, int64_t instruction) {
  constexpr unsigned kSameLine = 10;  // The next two forms go one and two lines on.
  constexpr unsigned kNoColumns = 13;
  constexpr unsigned kLong = 14;
  constexpr unsigned kNoLine = 15;
  int64_t end = 0;
  for (size_t at = 0; at < table.size(); ++at) {
    const unsigned head = static_cast<uint8_t>(table[at]);
    if (head < 0x80) continue;
    const unsigned form = (head >> 3U) & 0xFU;
    if (form == kNoColumns || form == kLong) line += signed_varint(table.substr(at + 1));
    if (form > kSameLine && form < kNoColumns) line += form - kSameLine;
    end += (head & 7U) + 1;
    if (instruction < end) return form == kNoLine ? 0 : as_line(line);
  }
  return 0;
}

}  // namespace

std::string utf8_of(std::string_view characters, uint32_t character_bytes) {
  constexpr std::array<uint32_t, 4> kFirstByte{0, 0xC0, 0xE0, 0xF0};
  std::string text;
  for (; characters.size() >= character_bytes; characters.remove_prefix(character_bytes)) {
    uint32_t point = 0;
    std::memcpy(&point, characters.data(), character_bytes);
    if ((point >= 0xD800 && point < 0xE000) || point > 0x10FFFF) point = 0xFFFD;
    auto following = static_cast<uint32_t>(std::ranges::count_if(
        std::array{0x80U, 0x800U, 0x10000U}, [&](uint32_t first) { return point >= first; }));
    text += static_cast<char>(kFirstByte[following] | (point >> (6 * following)));
    while (following-- > 0) text += static_cast<char>(0x80U | ((point >> (6 * following)) & 0x3FU));
  }
  return text;
}

uint32_t python_line(uint32_t minor_version, std::string_view table, int32_t first_line,
                     int64_t instruction) {
  if (instruction < 0) return as_line(first_line);
  return minor_version == 10 ? line_in_pairs(table, first_line, instruction)
                             : line_in_locations(table, first_line, instruction);
}

}  // namespace gmt::tracer
