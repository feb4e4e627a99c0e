// The bytes of a recording, at any offset.
#pragma once

#include <cstdint>
#include <span>

namespace gmt::recording {

class Source {
 public:
  Source() = default;
  virtual ~Source() = default;
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;

  // Each returns how many bytes there were. The second is for words that may be changing.
  virtual size_t read(uint64_t offset, void* to, size_t bytes) = 0;
  virtual size_t read_words(uint64_t offset, void* to, size_t bytes) { return read(offset, to, bytes); }

  // Until thaw(), reads give the file as it is now, if it is small enough to copy.
  virtual void freeze() {}
  virtual void thaw() {}

  [[nodiscard]] virtual uint64_t size_bytes() = 0;
};

}  // namespace gmt::recording
