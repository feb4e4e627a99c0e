// Checked access to bytes in a file or in memory. Every offset that comes from the input passes through here.
#pragma once

#include <cstdint>
#include <cstring>
#include <memory>
#include <string_view>

#include "reports/audit/scan/refusal.h"

namespace gmt::scan {

template <typename T>
T load(std::string_view bytes, uint64_t offset) {
  if (offset > bytes.size() || sizeof(T) > bytes.size() - offset) throw damaged("a record is cut short");
  T value;
  std::memcpy(&value, bytes.data() + offset, sizeof(T));
  return value;
}

// The text from `offset` to the next NUL.
std::string_view name_at(std::string_view strings, uint64_t offset);

// Bytes in memory, which are a copy only if they came from a file.
struct Block {
  std::string_view bytes;
  std::unique_ptr<char[]> copy;  // NOLINT(*-avoid-c-arrays): a vector would fill it with zeros first.
};

// Owns neither the memory nor the descriptor. Files are read and not mapped: mapped pages count as resident
// memory, and a file that shrinks meanwhile would end the program with SIGBUS.
class Extent {
 public:
  explicit Extent(std::string_view memory) : memory_{memory.data()}, size_{memory.size()} {}
  Extent(int descriptor, uint64_t size) : descriptor_{descriptor}, size_{size} {}

  [[nodiscard]] uint64_t size() const { return size_; }

  // `what` names the part in a refusal.
  [[nodiscard]] Extent part(uint64_t offset, uint64_t size, const char* what) const;
  [[nodiscard]] Extent first(uint64_t at_most) const;

  void copy_to(void* destination) const;
  [[nodiscard]] Block read() const;

  template <typename T>
  [[nodiscard]] T get(uint64_t offset, const char* what) const {
    T value;
    part(offset, sizeof(T), what).copy_to(&value);
    return value;
  }

 private:
  const char* memory_ = nullptr;
  int descriptor_ = -1;
  uint64_t offset_ = 0;
  uint64_t size_;
};

}  // namespace gmt::scan
