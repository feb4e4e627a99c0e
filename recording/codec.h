// Turns a record's fields into bytes and back. Integers are LEB128 (zigzag if signed), an optional has a
// flag before it, and a string or vector has its length before it.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <vector>

// Lists a struct's members in their order in the file. Append only.
#define GMT_FIELDS(...)                           \
  auto fields() { return std::tie(__VA_ARGS__); } \
  [[nodiscard]] auto fields() const { return std::tie(__VA_ARGS__); }

namespace gmt::recording {

template <class T>
concept HasFields = requires(T value) { value.fields(); };

template <class T>
concept Scalar = std::is_integral_v<T> || std::is_enum_v<T>;

inline constexpr size_t kMaxNumberBytes = 10;

// Returns the end of what it wrote.
template <Scalar T>
char* put_number(char* to, T value) {
  auto bits = static_cast<uint64_t>(value);
  if constexpr (std::is_signed_v<T>) bits = (bits << 1U) ^ (value < 0 ? ~uint64_t{0} : 0);
  for (; bits >= 0x80; bits >>= 7U) *to++ = static_cast<char>(bits | 0x80U);
  *to++ = static_cast<char>(bits);
  return to;
}

class Encoder {
 public:
  explicit Encoder(std::string& out) : out_{out} {}

  template <class... T>
  void put(const T&... values) {
    (write(values), ...);
    flush();
  }

 private:
  template <Scalar T>
  void write(T value) {
    if (used_bytes_ + kMaxNumberBytes > pending_.size()) flush();
    used_bytes_ = static_cast<size_t>(put_number(pending_.data() + used_bytes_, value) - pending_.data());
  }
  void write(const std::string& text) {
    put(text.size());
    out_ += text;
  }
  template <class T>
  void write(const std::optional<T>& value) {
    write(value.has_value());
    if (value) write(*value);
  }
  template <class T>
  void write(const std::vector<T>& items) {
    write(items.size());
    for (const T& item : items) write(item);
  }
  template <class T, size_t N>
  void write(const std::array<T, N>& items) {
    for (const T& item : items) write(item);
  }
  template <HasFields T>
  void write(const T& record) {
    std::apply([this](const auto&... field) { (this->write(field), ...); }, record.fields());
  }

  void flush() {
    out_.append(pending_.data(), used_bytes_);
    used_bytes_ = 0;
  }

  std::string& out_;
  // Growing the string byte by byte would be half of what recording a call costs.
  std::array<char, 112> pending_{};
  size_t used_bytes_ = 0;
};

template <HasFields T>
std::string encode(const T& record) {
  std::string bytes;
  Encoder{bytes}.put(record);
  return bytes;
}

struct DecodeError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

class Decoder {
 public:
  explicit Decoder(std::string_view bytes) : rest_{bytes} {}

  [[nodiscard]] bool done() const { return rest_.empty(); }
  [[nodiscard]] std::string_view rest() const { return rest_; }

  template <Scalar T = uint64_t>
  T number() {
    T value{};
    get(value);
    return value;
  }

  // A text, without a copy.
  std::string_view view() {
    const size_t size = length();
    const std::string_view text = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return text;
  }

  template <Scalar T>
  void get(T& value) {
    uint64_t bits = varint();
    if constexpr (std::is_signed_v<T>) bits = (bits >> 1U) ^ (0 - (bits & 1U));
    value = static_cast<T>(bits);
  }
  void get(std::string& text) { text = view(); }

  template <class T>
  void get(std::optional<T>& value) {
    value.reset();
    if (varint() != 0) get(value.emplace());
  }
  template <class T>
  void get(std::vector<T>& items) {
    items.resize(length());
    for (T& item : items) get(item);
  }
  template <class T, size_t N>
  void get(std::array<T, N>& items) {
    for (T& item : items) get(item);
  }
  template <HasFields T>
  void get(T& item) {
    std::apply([this](auto&... field) { (this->get(field), ...); }, item.fields());
  }

 private:
  uint64_t varint() {
    uint64_t bits = 0;
    for (unsigned shift = 0; shift < 64 && !rest_.empty(); shift += 7) {
      const auto byte = static_cast<uint8_t>(rest_.front());
      rest_.remove_prefix(1);
      bits |= static_cast<uint64_t>(byte & 0x7FU) << shift;
      if (byte < 0x80) return bits;
    }
    throw DecodeError{"a number runs past the end of its record"};
  }
  // Every item takes at least a byte, so this also bounds what a damaged length can allocate.
  size_t length() {
    const uint64_t size = varint();
    if (size > rest_.size()) throw DecodeError{"a length runs past the end of its record"};
    return size;
  }

  std::string_view rest_;
};

// Fields that an older writer did not know keep their defaults; those of a newer writer are ignored.
template <HasFields T>
T decode(std::string_view payload) {
  T record{};
  Decoder decoder{payload};
  std::apply([&](auto&... field) { ((decoder.done() ? void() : decoder.get(field)), ...); }, record.fields());
  return record;
}

}  // namespace gmt::recording
