// Preloaded without the tracer, this logs a process's requests to the kernel driver to the file REQUEST_LOG.
// It is a witness against the tracer's parser, so it knows three request numbers and not one offset.
//
// A line is: CODE RESULT ARGUMENT [OFFSET:POINTED_TO]..., with the bytes in hex, as the call left them.
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdarg>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <string>
#include <string_view>

namespace {

constexpr unsigned kNvidiaType = 'F';
constexpr unsigned kFree = 0x29;
constexpr unsigned kAllocate = 0x2B;
constexpr unsigned kHeapControl = 0x4A;

// What follows a short structure is the process's own memory, so little is taken.
constexpr size_t kMaxPointedBytes = 128;

bool is_of_interest(unsigned long code) {
  const unsigned long number = _IOC_NR(code);
  return _IOC_TYPE(code) == kNvidiaType && (number == kFree || number == kAllocate || number == kHeapControl);
}

std::string hex(std::string_view bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text;
  for (const char each : bytes) {
    const auto byte = static_cast<unsigned char>(each);
    text += {kDigits[byte / 16], kDigits[byte % 16]};
  }
  return text;
}

// Empty if `address` is none. Writing to a pipe fails where reading directly would fault.
std::string readable_bytes_at(uintptr_t address) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) std::abort();
  const auto page_bytes = static_cast<size_t>(getpagesize());
  std::string bytes;
  while (bytes.size() < kMaxPointedBytes) {
    const uintptr_t next = address + bytes.size();
    const size_t count = std::min(kMaxPointedBytes - bytes.size(), page_bytes - next % page_bytes);
    if (write(ends[1], reinterpret_cast<const void*>(next), count) != static_cast<ssize_t>(count)) break;
    std::string part(count, '\0');
    if (read(ends[0], part.data(), count) != static_cast<ssize_t>(count)) std::abort();
    bytes += part;
  }
  for (const int end : ends) close(end);
  return bytes;
}

std::string line_of(unsigned long code, int result, std::string_view argument) {
  std::string line =
      std::to_string(static_cast<uint32_t>(code)) + ' ' + std::to_string(result) + ' ' + hex(argument);
  if (_IOC_NR(code) != kAllocate) return line + '\n';
  for (size_t offset = 0; offset + sizeof(uintptr_t) <= argument.size(); offset += sizeof(uintptr_t)) {
    uintptr_t word = 0;
    std::memcpy(&word, &argument[offset], sizeof word);
    if (const std::string bytes = readable_bytes_at(word); !bytes.empty())
      line += ' ' + std::to_string(offset) + ':' + hex(bytes);
  }
  return line + '\n';
}

int open_log() {
  const char* path = getenv("REQUEST_LOG");
  return path == nullptr ? -1 : open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
}

// One write a line, so that threads cannot mix theirs.
void append(const std::string& line) {
  static const int descriptor = open_log();
  if (write(descriptor, line.data(), line.size()) != static_cast<ssize_t>(line.size())) std::abort();
}

}  // namespace

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's names are reserved ones.
extern "C" [[gnu::visibility("default")]] int ioctl(int descriptor, unsigned long code, ...) noexcept {
  va_list rest;
  va_start(rest, code);
  void* argument = va_arg(rest, void*);
  va_end(rest);
  static auto* const next = reinterpret_cast<int (*)(int, unsigned long, ...)>(dlsym(RTLD_NEXT, "ioctl"));
  const int result = next(descriptor, code, argument);
  const int error = errno;
  if (argument != nullptr && is_of_interest(code))
    append(line_of(code, result, {static_cast<const char*>(argument), _IOC_SIZE(code)}));
  errno = error;
  return result;
}
