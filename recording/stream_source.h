#pragma once

#include <istream>
#include <optional>
#include <string>

#include "recording/source.h"

namespace gmt::recording {

class StreamSource final : public Source {
 public:
  // `taken` is what has been read from the stream's start. A pipe is read to its end at once.
  StreamSource(std::istream& in, std::string_view taken);

  size_t read(uint64_t offset, void* to, size_t bytes) override;
  void freeze() override;
  void thaw() override;
  uint64_t size_bytes() override;

 private:
  void copy_rest(std::string start);

  std::istream& in_;
  bool is_pipe_;
  std::optional<std::string> copy_;
};

}  // namespace gmt::recording
