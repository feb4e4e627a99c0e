#include "reports/audit/scan/extent.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "reports/audit/scan/budget.h"

namespace gmt::scan {

std::string_view name_at(std::string_view strings, uint64_t offset) {
  if (offset >= strings.size()) throw damaged("a name lies outside its table");
  const std::string_view rest = strings.substr(offset, kMaxNameBytes + 1);
  const std::string_view name = rest.substr(0, rest.find('\0'));
  if (name.size() > kMaxNameBytes) throw over_limit("a name is longer than 64 KiB");
  return name;
}

Extent Extent::part(uint64_t offset, uint64_t size, const char* what) const {
  if (offset > size_ || size > size_ - offset) throw damaged(std::string{what} + " runs past the end");
  Extent result = *this;
  result.offset_ += offset;
  result.size_ = size;
  return result;
}

Extent Extent::first(uint64_t at_most) const {
  Extent result = *this;
  result.size_ = std::min(size_, at_most);
  return result;
}

void Extent::copy_to(void* destination) const {
  auto* out = static_cast<char*>(destination);
  if (descriptor_ < 0) {
    std::copy_n(memory_ + offset_, size_, out);
    return;
  }
  for (uint64_t done = 0; done < size_;) {
    const ssize_t count = pread(descriptor_, out + done, size_ - done, static_cast<off_t>(offset_ + done));
    if (count == 0) throw Refusal{"it shrank while it was being read"};
    if (count > 0) {
      done += static_cast<uint64_t>(count);
    } else if (errno != EINTR) {
      throw std::system_error{errno, std::generic_category(), "cannot read it"};
    }
  }
}

Block Extent::read() const {
  if (descriptor_ < 0) return {.bytes = {memory_ + offset_, size_}};
  Block block{.copy = std::make_unique_for_overwrite<char[]>(size_)};  // NOLINT(*-avoid-c-arrays)
  copy_to(block.copy.get());
  block.bytes = {block.copy.get(), size_};
  return block;
}

}  // namespace gmt::scan
