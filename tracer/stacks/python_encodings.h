// CPython's encodings of text and of line numbers.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace gmt::tracer {

// From characters of 1, 2 or 4 bytes. A surrogate, which stands for a file name's undecodable byte, becomes
// U+FFFD.
std::string utf8_of(std::string_view characters, uint32_t character_bytes);

// The line of an instruction, given by its index; zero if it has none.
uint32_t python_line(uint32_t minor_version, std::string_view table, int32_t first_line, int64_t instruction);

}  // namespace gmt::tracer
