#include "reports/audit/scan/elf_image.h"

#include <algorithm>

#include "reports/audit/scan/budget.h"

namespace gmt::scan {

Block read_table(const Extent& table) {
  if (table.size() > kMaxTableBytes) throw over_limit("an ELF table is larger than 128 MiB");
  return table.read();
}

ElfImage::ElfImage(const Extent& image) : image_{image}, header_{image.get<Elf64_Ehdr>(0, "the ELF header")} {
  if (header_.e_shoff == 0) return;
  if (header_.e_shentsize != sizeof(Elf64_Shdr)) throw damaged("the section headers have the wrong size");
  // Numbers too large for the ELF header are kept in the first section's.
  const auto first = image.get<Elf64_Shdr>(header_.e_shoff, "the section table");
  const uint64_t count = header_.e_shnum == 0 ? first.sh_size : header_.e_shnum;
  if (count > kMaxTableRows) throw over_limit("more than 1000000 sections");
  const Extent rows = image.part(header_.e_shoff, count * sizeof(Elf64_Shdr), "the section table");
  sections_.resize(count);
  rows.copy_to(sections_.data());
  names_ = table(&section(header_.e_shstrndx == SHN_XINDEX ? first.sh_link : header_.e_shstrndx));
}

const Elf64_Shdr& ElfImage::section(uint64_t index) const {
  if (index >= sections_.size()) throw damaged("it refers to a section that it does not have");
  return sections_[index];
}

bool ElfImage::name_starts_with(const Elf64_Shdr& section, std::string_view prefix) const {
  if (section.sh_name > names_.bytes.size()) throw damaged("a section's name lies outside its table");
  return names_.bytes.substr(section.sh_name).starts_with(prefix);
}

bool ElfImage::is_named(const Elf64_Shdr& section, std::string_view name) const {
  return name_starts_with(section, name) &&
         names_.bytes.substr(section.sh_name + name.size()).starts_with('\0');
}

const Elf64_Shdr* ElfImage::find_named(std::string_view name) const {
  const auto found =
      std::ranges::find_if(sections_, [&](const Elf64_Shdr& each) { return is_named(each, name); });
  return found == sections_.end() ? nullptr : &*found;
}

const Elf64_Shdr* ElfImage::find_of_type(uint32_t type) const {
  const auto found = std::ranges::find(sections_, type, &Elf64_Shdr::sh_type);
  return found == sections_.end() ? nullptr : &*found;
}

Extent ElfImage::contents(const Elf64_Shdr& section) const {
  if (section.sh_type == SHT_NOBITS) return image_.first(0);
  return image_.part(section.sh_offset, section.sh_size, "a section");
}

Block ElfImage::table(const Elf64_Shdr* section) const {
  return section == nullptr ? Block{} : read_table(contents(*section));
}

}  // namespace gmt::scan
