// The process's recording: its file, its clock and its table of texts.
#pragma once

#include <chrono>
#include <filesystem>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>

#include "recording/writer.h"

namespace gmt::tracer {

using recording::Id;

// Thread-safe.
class Recorder {
 public:
  // Makes the folder if it is missing. Throws if the file cannot be written.
  Recorder(const std::filesystem::path& folder, const recording::Process& process, uint64_t max_size_bytes);

  template <class Record>
  void append(const Record& record) {
    writer_->append(record);
  }

  // Records the text on first sight.
  Id text(std::string_view text);

  [[nodiscard]] uint64_t now_ns() const { return ns_at(std::chrono::steady_clock::now()); }
  // Zero for a time before the recording began.
  [[nodiscard]] uint64_t ns_at(std::chrono::steady_clock::time_point time) const {
    return time < start_ ? 0 : static_cast<uint64_t>(std::chrono::nanoseconds{time - start_}.count());
  }

  [[nodiscard]] uint32_t thread_id() const;

  // Past the size cap, only memory events are still recorded one by one.
  [[nodiscard]] bool is_full() const { return writer_->size_bytes() >= max_size_bytes_; }

  recording::Writer& writer() { return *writer_; }

 private:
  struct TextHash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  uint64_t max_size_bytes_;
  std::unique_ptr<recording::Writer> writer_;
  std::mutex mutex_;
  std::unordered_map<std::string, Id, TextHash, std::equal_to<>> texts_;
  size_t text_bytes_ = 0;
};

}  // namespace gmt::tracer
