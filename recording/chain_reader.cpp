#include "recording/chain_reader.h"

namespace gmt::recording {

ChunkHead ChainReader::read_head() const {
  ChunkHead head;
  if (source_->read_words(start(), &head, sizeof head) < sizeof head) throw CutOff{};
  if (head.serial != place_.serial) throw WrongChunk{};
  return head;
}

void ChainReader::load(std::vector<uint32_t>* passed) {
  buffer_.clear();
  taken_ = 0;
  while (place_.chunk != 0) {
    const uint64_t extent = read_head().extent;
    const uint32_t used_bytes = low_of(extent);
    if (used_bytes > chunk_bytes_ - sizeof(ChunkHead) || used_bytes < place_.offset) {
      static_cast<void>(read_head());
      throw DecodeError{"a chunk's length cannot be"};
    }
    if (used_bytes > place_.offset) {
      std::string bytes(used_bytes - place_.offset, '\0');
      const size_t got = source_->read(file_offset(), bytes.data(), bytes.size());
      if (got == 0) throw CutOff{};
      static_cast<void>(read_head());  // It may have been given to another chain meanwhile.
      is_cut_off_ = got < bytes.size();
      bytes.resize(got);
      buffer_ = std::move(bytes);
      return;
    }
    if (extent == 0) static_cast<void>(read_head());  // That is also what it becomes when it is given away.
    if (high_of(extent) == 0) return;
    if (passed != nullptr) passed->push_back(place_.chunk);
    place_ = {high_of(extent), place_.serial + 1};
  }
}

}  // namespace gmt::recording
