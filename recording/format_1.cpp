#include "recording/format_1.h"

namespace gmt::recording {

Format1Records::Format1Records(std::istream& in) : in_{in} {
  try {
    std::optional<Type> type = read_record();
    while (type && type != Type::kProcess && !decode_record(*type, payload_)) type = read_record();
    if (type == Type::kProcess) {
      process_ = decode<Process>(payload_);
      return;
    }
  } catch (const DecodeError& error) {
    damage_ = damaged_at(record_offset_, error.what());
  }
  lack_process();
}

std::optional<Type> Format1Records::read_record() {
  if (damage_ || closed_) return std::nullopt;
  record_offset_ = offset_;
  uint32_t tag = 0;
  const size_t tag_bytes = read(&tag, sizeof tag);
  if (tag_bytes == sizeof tag && tag == 0) {
    closed_ = true;
    return std::nullopt;
  }

  const size_t payload_bytes = tag_payload_bytes(tag);
  if (payload_bytes > kMaxPayloadBytes && tag_type(tag) != Type::kPadding) {
    damage_ = damaged_at(record_offset_, "a record is larger than any that is written");
    return std::nullopt;
  }
  payload_.resize(record_bytes(payload_bytes) - kTagBytes);
  if (tag_bytes < sizeof tag || read(payload_.data(), payload_.size()) < payload_bytes) {
    damage_ = cut_off_at(offset_);
    return std::nullopt;
  }
  payload_.resize(payload_bytes);
  closed_ = tag_type(tag) == Type::kEnd || tag_type(tag) == Type::kStopped;
  return tag_type(tag);
}

std::optional<Record> Format1Records::next() {
  while (const std::optional<Type> type = read_record()) {
    try {
      if (auto record = decode_record(*type, payload_)) return record;
    } catch (const DecodeError& error) {
      reject(error.what());
    }
  }
  return std::nullopt;
}

size_t Format1Records::read(void* to, size_t bytes) {
  in_.read(static_cast<char*>(to), static_cast<std::streamsize>(bytes));
  const auto got = static_cast<size_t>(in_.gcount());
  offset_ += got;
  return got;
}

}  // namespace gmt::recording
