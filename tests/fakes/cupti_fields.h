// User-defined records, laid out as CUPTI 13.5 does: in the order asked for, each field aligned to its size.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace fake {

class ChosenFields {
 public:
  // `config` is a CUpti_ActivityConfig.
  ChosenFields(uint32_t kind, const void* config);

  [[nodiscard]] std::vector<uint8_t> pick_from(const void* whole_record) const;
  // Where a member of the whole record ends up.
  [[nodiscard]] size_t offset_of(size_t whole_offset) const;
  // The words of a CUpti_ActivityRecordLayout, which point into this object.
  [[nodiscard]] std::vector<uint64_t> layout() const;

 private:
  struct Entry {
    size_t size_bytes = sizeof(Entry);
    int id = 0;
    size_t offset = 0;
    size_t bytes = 0;
    size_t alignment = 0;
    // The real one ends above.
    size_t whole_offset = 0;
    size_t whole_bytes = 0;
  };

  std::vector<Entry> entries_;
  size_t record_bytes_ = 0;
};

}  // namespace fake
