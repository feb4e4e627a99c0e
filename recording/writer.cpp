#include "recording/writer.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <system_error>
#include <utility>

#include "base/descriptor.h"

namespace gmt::recording {
namespace {

// Windows start small because a killed process leaves its last one untrimmed.
constexpr size_t kFirstWindowBytes = size_t{64} << 10U;
constexpr size_t kMaxWindowBytes = size_t{1} << 20U;
constexpr size_t kMaxReasonBytes = 400;
constexpr size_t kLastRecordBytes = record_bytes(kMaxReasonBytes + 2);

[[noreturn]] void fail(int error, const std::string& path) {
  throw std::system_error{error, std::generic_category(), "cannot write " + path};
}

// Growing past the limit would raise SIGXFSZ in the host.
bool within_size_limit(uint64_t bytes) {
  rlimit limit{};
  return getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY || bytes <= limit.rlim_cur;
}

char* map_window(int fd, uint64_t offset, size_t bytes, const std::string& path) {
  if (!within_size_limit(offset + bytes)) fail(EFBIG, path);
  int error = EINTR;
  while (error == EINTR) error = posix_fallocate(fd, static_cast<off_t>(offset), static_cast<off_t>(bytes));
  if (error != 0) fail(error, path);
  void* data = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, static_cast<off_t>(offset));
  if (data == MAP_FAILED && errno == ENODEV) fail(ENOTSUP, path + " through a mapping");
  if (data == MAP_FAILED) fail(errno, path);
  return static_cast<char*>(data);
}

void publish(char* record, uint32_t tag) {
  std::atomic_ref{*reinterpret_cast<uint32_t*>(record)}.store(tag, std::memory_order_release);
}

}  // namespace

Writer::Writer(std::string path) : path_{std::move(path)} {
  const Descriptor file{open(path_.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666)};
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0) fail(errno, path_);
  device_ = status.st_dev;
  inode_ = status.st_ino;
  try {
    window_ = {map_window(file.get(), 0, kFirstWindowBytes, path_), kFirstWindowBytes};
  } catch (const std::system_error&) {
    unlink(path_.c_str());
    throw;
  }
  std::memcpy(window_.data, kMagic.data(), kMagic.size());
  std::memcpy(window_.data + kMagic.size(), &kFormatVersion, sizeof kFormatVersion);
  used_bytes_ = kFileHeaderBytes;
}

Writer::~Writer() {
  for (const Window& window : counter_windows_) munmap(window.data, window.bytes);
  munmap(window_.data, window_.bytes);
}

void Writer::store(Type type, std::string_view payload) {
  const std::lock_guard lock{mutex_};
  if (closed_) return;
  make_room(payload.size());
  put(type, payload);
}

std::atomic<uint64_t>& Writer::append_counter(Counter::Of of, Id id) {
  std::array<char, sizeof(uint32_t) + sizeof(uint64_t)> payload{};
  const uint32_t subject = id << 8U | static_cast<uint8_t>(of);
  std::memcpy(payload.data(), &subject, sizeof subject);

  const std::lock_guard lock{mutex_};
  if (closed_) return unrecorded_counter_;
  make_room(payload.size());
  window_.has_counters = true;
  char* record = put(Type::kCounter, {payload.data(), payload.size()});
  return *reinterpret_cast<std::atomic<uint64_t>*>(record + kTagBytes + sizeof subject);
}

void Writer::close(Stopped stopped) {
  stopped.reason.resize(std::min(stopped.reason.size(), kMaxReasonBytes));
  close(Type::kStopped, encode(stopped));
}

void Writer::close(Type type, std::string_view payload) {
  const std::lock_guard lock{mutex_};
  if (std::exchange(closed_, true)) return;
  put(type, payload);
  // An untrimmed file is as readable as a trimmed one, so a failure here loses nothing.
  const Descriptor file{reopen()};
  if (file) std::ignore = ftruncate(file.get(), static_cast<off_t>(size_bytes()));
}

void Writer::make_room(size_t payload_bytes) {
  if (payload_bytes > kMaxPayloadBytes) fail(EMSGSIZE, path_);
  const size_t needed_bytes = record_bytes(payload_bytes) + kLastRecordBytes;
  if (used_bytes_ + needed_bytes <= window_.bytes) return;

  size_t bytes = std::min(2 * window_.bytes, kMaxWindowBytes);
  while (bytes < needed_bytes) bytes *= 2;
  const Descriptor file{reopen()};
  if (!file) fail(errno, path_);
  char* data = map_window(file.get(), window_offset_ + window_.bytes, bytes, path_);

  publish(window_.data + used_bytes_, make_tag(Type::kPadding, window_.bytes - used_bytes_ - kTagBytes));
  retire_window();
  window_offset_ += window_.bytes;
  window_ = {data, bytes};
  used_bytes_ = 0;
}

char* Writer::put(Type type, std::string_view payload) {
  char* record = window_.data + used_bytes_;
  std::memcpy(record + kTagBytes, payload.data(), payload.size());
  publish(record, make_tag(type, payload.size()));
  used_bytes_ += record_bytes(payload.size());
  size_bytes_.store(window_offset_ + used_bytes_, std::memory_order_relaxed);
  return record;
}

int Writer::reopen() const {
  Descriptor file{open(path_.c_str(), O_RDWR | O_CLOEXEC | O_NONBLOCK)};
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0) return -1;
  if (status.st_dev == device_ && status.st_ino == inode_) return file.release();
  errno = ESTALE;
  return -1;
}

// A window with counters must stay mapped, but only the pages that they are on need to stay resident.
void Writer::retire_window() {
  if (window_.has_counters) {
    counter_windows_.push_back(window_);
    madvise(window_.data, window_.bytes, MADV_DONTNEED);
  } else {
    munmap(window_.data, window_.bytes);
  }
}

}  // namespace gmt::recording
