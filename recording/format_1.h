// Format 1: one row of records after the version, with counters among them. Nothing writes it any more.
#pragma once

#include <istream>

#include "recording/any_record.h"

namespace gmt::recording {

inline constexpr size_t kTagBytes = sizeof(uint32_t);
inline constexpr size_t kAlignmentBytes = 8;

// A record starts with its tag, which the writer stores last: a zero tag is where the data ends.
constexpr Type tag_type(uint32_t tag) { return static_cast<Type>(tag & 0xFFU); }
constexpr size_t tag_payload_bytes(uint32_t tag) { return tag >> 8U; }

constexpr size_t record_bytes(size_t payload_bytes) {
  return (kTagBytes + payload_bytes + kAlignmentBytes - 1) / kAlignmentBytes * kAlignmentBytes;
}

// Reads from start to end in constant memory.
class Format1Records final : public Records {
 public:
  // `in` stands after the version. Throws FormatError.
  explicit Format1Records(std::istream& in);

  std::optional<Record> next() override;
  void reject(std::string_view why) override { damage_ = damaged_at(record_offset_, why); }

 private:
  // The type of the next record, whose bytes are then in `payload_`.
  std::optional<Type> read_record();
  size_t read(void* to, size_t bytes);

  std::istream& in_;
  std::string payload_;
  uint64_t offset_ = kFileHeaderBytes;
  uint64_t record_offset_ = 0;
  bool closed_ = false;
};

}  // namespace gmt::recording
