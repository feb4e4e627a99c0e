#include "tests/fuzz/chunk_mutations.h"

#include <algorithm>
#include <cstring>
#include <vector>

#include "recording/codec.h"
#include "recording/layout.h"

namespace {

using namespace gmt::recording;

class Mutation {
 public:
  Mutation(std::string& file, const Head& head, std::mt19937& random)
      : file_{file}, head_{head}, random_{random}, chunks_{file.size() / head.chunk_bytes} {}

  void make() {
    const size_t kind = below(32);
    if (kind == 0) return file_.resize(below(file_.size()));
    if (kind == 1) return flip(file_, below(std::min<size_t>(file_.size(), process_offset(head_))));
    if (kind == 2) return flip(file_, below(chunks_) * head_.chunk_bytes + below(sizeof(ChunkHead)));
    std::vector<size_t> chunks = kind % 4 == 0 ? std::vector<size_t>{} : checkpoint();
    if (chunks.empty()) chunks = {below(chunks_)};
    for (size_t tries = chunks_; tries > 0 && data_of(chunks[0]).empty(); --tries) chunks = {below(chunks_)};
    std::string bytes;
    for (const size_t chunk : chunks) bytes += data_of(chunk);
    if (bytes.empty()) return;
    change(bytes);
    put(chunks, bytes);
  }

 private:
  size_t below(size_t limit) { return random_() % limit; }
  void flip(std::string& bytes, size_t at) { bytes[at] = static_cast<char>(bytes[at] ^ (1 << below(8))); }
  [[nodiscard]] size_t room_bytes() const { return head_.chunk_bytes - sizeof(ChunkHead); }
  [[nodiscard]] char* extent_at(size_t chunk) const {
    return file_.data() + chunk * head_.chunk_bytes + offsetof(ChunkHead, extent);
  }

  [[nodiscard]] uint64_t extent_of(size_t chunk) const {
    uint64_t extent = 0;
    std::memcpy(&extent, extent_at(chunk), sizeof extent);
    return extent;
  }

  [[nodiscard]] std::string data_of(size_t chunk) const {
    const size_t used_bytes = low_of(extent_of(chunk));
    if (chunk == 0 || used_bytes > room_bytes()) return {};
    return file_.substr(chunk * head_.chunk_bytes + sizeof(ChunkHead), used_bytes);
  }

  [[nodiscard]] std::vector<size_t> checkpoint() const {
    std::vector<size_t> chunks;
    for (size_t chunk = low_of(head_.checkpoint); chunk != 0 && chunk < chunks_ && chunks.size() < chunks_;
         chunk = high_of(extent_of(chunk)))
      chunks.push_back(chunk);
    return chunks;
  }

  // Mostly one whole number for another.
  void change(std::string& bytes) {
    const auto goes_on = [&](size_t at) { return static_cast<uint8_t>(bytes[at]) >= 0x80; };
    size_t first = below(bytes.size());
    const size_t kind = below(16);
    if (kind == 0) return flip(bytes, first);
    if (kind == 1) {
      bytes.replace(first, below(64), bytes.substr(below(bytes.size()), below(64)));
      return;
    }
    while (first > 0 && goes_on(first - 1)) --first;
    size_t last = first;
    while (last + 1 < bytes.size() && goes_on(last)) ++last;
    constexpr std::array<uint64_t, 8> kEdges{0,         0,          1,         UINT32_MAX, UINT32_MAX + 1UL,
                                             INT64_MAX, 1UL << 63U, UINT64_MAX};
    std::string number;
    Encoder{number}.put(kind < 10 ? kEdges.at(kind - 2) : uint64_t{below(size_t{2} << below(12))});
    bytes.replace(first, last + 1 - first, number);
  }

  void put(const std::vector<size_t>& chunks, std::string_view bytes) {
    for (const size_t chunk : chunks) {
      const size_t used_bytes = bytes.copy(extent_at(chunk) + sizeof(uint64_t), room_bytes());
      const uint64_t extent = pair_of(high_of(extent_of(chunk)), used_bytes);
      std::memcpy(extent_at(chunk), &extent, sizeof extent);
      bytes.remove_prefix(used_bytes);
    }
  }

  std::string& file_;
  Head head_;
  std::mt19937& random_;
  size_t chunks_;
};

}  // namespace

bool mutate_chunks(std::string& file, std::mt19937& random) {
  Head head;
  if (file.size() < sizeof head) return false;
  std::memcpy(&head, file.data(), sizeof head);
  if (head.magic != kMagic || head.version != 2 || head.chunk_bytes < kMinChunkBytes ||
      head.chunk_bytes > file.size())
    return false;
  Mutation{file, head, random}.make();
  return true;
}
