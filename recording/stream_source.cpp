#include "recording/stream_source.h"

#include <array>

namespace gmt::recording {

StreamSource::StreamSource(std::istream& in, std::string_view taken) : in_{in}, is_pipe_{in.tellg() < 0} {
  if (is_pipe_) copy_rest(std::string{taken});
}

void StreamSource::copy_rest(std::string start) {
  std::array<char, 1U << 16U> buffer{};
  while (in_.read(buffer.data(), buffer.size()).gcount() > 0)
    start.append(buffer.data(), static_cast<size_t>(in_.gcount()));
  copy_ = std::move(start);
}

size_t StreamSource::read(uint64_t offset, void* to, size_t bytes) {
  if (copy_) return offset < copy_->size() ? copy_->copy(static_cast<char*>(to), bytes, offset) : 0;
  in_.clear();
  in_.seekg(static_cast<std::streamoff>(offset));
  return static_cast<size_t>(in_.read(static_cast<char*>(to), static_cast<std::streamsize>(bytes)).gcount());
}

void StreamSource::freeze() {
  constexpr uint64_t kMaxCopiedBytes = uint64_t{80} << 20U;
  const uint64_t bytes = size_bytes();
  if (copy_ || bytes > kMaxCopiedBytes) return;
  std::string start;
  start.reserve(bytes);
  in_.seekg(0);
  copy_rest(std::move(start));
}

void StreamSource::thaw() {
  if (!is_pipe_) copy_.reset();
}

uint64_t StreamSource::size_bytes() {
  if (copy_) return copy_->size();
  in_.clear();
  return static_cast<uint64_t>(in_.seekg(0, std::ios::end).tellg());
}

}  // namespace gmt::recording
