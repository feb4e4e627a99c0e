// Holds decompressed data, since the readers need to seek in it.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>

#include "base/descriptor.h"
#include "reports/audit/scan/budget.h"
#include "reports/audit/scan/extent.h"

namespace gmt::scan {

// Writes the next bytes and returns their number, which is 0 only at the end.
using Stream = std::function<size_t(std::span<char>)>;

// Small data stays in memory, and the rest goes to a temporary file that has no name.
class Expansion {
 public:
  // Stops after the first bytes if they are of no format that is read: most of a wheel is not.
  Expansion(const Stream& stream, uint64_t compressed_bytes, Budget& budget);

  [[nodiscard]] Extent extent() const { return file_ ? Extent{file_->get(), size_} : Extent{memory_}; }

 private:
  void move_to_file();

  std::string memory_;
  std::optional<Descriptor> file_;
  uint64_t size_ = 0;
};

}  // namespace gmt::scan
