// The sections of a 64-bit little-endian ELF file. libelf wants the whole image in a file of its own or in
// memory, and sets no limits; this reads only the tables asked for, from any extent.
#pragma once

#include <elf.h>

#include <string_view>
#include <vector>

#include "reports/audit/scan/extent.h"

namespace gmt::scan {

class ElfImage {
 public:
  explicit ElfImage(const Extent& image);

  [[nodiscard]] uint64_t size() const { return image_.size(); }
  [[nodiscard]] const Elf64_Ehdr& header() const { return header_; }
  [[nodiscard]] const std::vector<Elf64_Shdr>& sections() const { return sections_; }
  [[nodiscard]] const Elf64_Shdr& section(uint64_t index) const;

  // These never look for the name's end, so a long name costs nothing.
  [[nodiscard]] bool name_starts_with(const Elf64_Shdr& section, std::string_view prefix) const;
  [[nodiscard]] bool is_named(const Elf64_Shdr& section, std::string_view name) const;

  // The first that fits, or null.
  [[nodiscard]] const Elf64_Shdr* find_named(std::string_view name) const;
  [[nodiscard]] const Elf64_Shdr* find_of_type(uint32_t type) const;

  [[nodiscard]] Extent contents(const Elf64_Shdr& section) const;

  // Empty for null.
  [[nodiscard]] Block table(const Elf64_Shdr* section) const;

 private:
  Extent image_;
  Elf64_Ehdr header_;
  std::vector<Elf64_Shdr> sections_;
  Block names_;
};

// Refuses one that is too large to hold in memory.
Block read_table(const Extent& table);

}  // namespace gmt::scan
