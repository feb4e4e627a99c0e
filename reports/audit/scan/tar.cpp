// Tar files, with long names and large sizes in the ustar, GNU and pax forms.
#include <array>
#include <charconv>
#include <optional>
#include <string>

#include "reports/audit/scan/archives.h"

namespace gmt::scan {
namespace {

constexpr uint64_t kBlockBytes = 512;

std::string_view text(std::string_view header, size_t offset, size_t size) {
  return name_at(header.substr(offset, size), 0);
}

uint64_t number_in(std::string_view digits, int base) {
  while (digits.starts_with(' ')) digits.remove_prefix(1);
  uint64_t value = 0;
  if (std::from_chars(digits.data(), digits.data() + digits.size(), value, base).ec != std::errc{}) {
    throw damaged("a member's header has a bad number");
  }
  return value;
}

// Octal digits end below 8 GiB. From there on GNU tar writes this mark and a big-endian number.
uint64_t size_of(std::string_view header) {
  constexpr std::string_view kBinaryMark{"\x80\0\0\0", 4};
  const std::string_view field = header.substr(124, 12);
  if (!field.starts_with(kBinaryMark)) return number_in(field, 8);
  uint64_t value = 0;
  for (const char byte : field.substr(kBinaryMark.size())) value = value << 8U | static_cast<uint8_t>(byte);
  return value;
}

std::string name_of(std::string_view header) {
  const std::string name{text(header, 0, 100)};
  const std::string folder{text(header, 257, 6) == "ustar" ? text(header, 345, 155) : ""};
  return folder.empty() ? name : folder + '/' + name;
}

// What GNU and pax extensions say of the next member, in place of its header.
struct Overrides {
  std::string name;
  std::optional<uint64_t> size_bytes;
};

// Each record is "LENGTH KEY=VALUE\n", where the length is that of the whole record.
void read_pax_records(std::string_view records, Overrides& next) {
  while (!records.empty()) {
    const uint64_t length = number_in(records, 10);
    const size_t blank = records.find(' ');
    if (blank == 0 || length > records.size() || blank >= length || blank + 1 == length)
      throw damaged("a member's extended header is corrupt");
    const std::string_view record = records.substr(blank + 1, length - blank - 2);
    const std::string_view value = record.substr(record.find('=') + 1);
    if (record.starts_with("path=")) next.name = value;
    if (record.starts_with("size=")) next.size_bytes = number_in(value, 10);
    records.remove_prefix(length);
  }
}

void read_extension(char type, const Extent& extension, Overrides& next) {
  if (extension.size() > kMaxNameBytes) throw over_limit("a name is longer than 64 KiB");
  const Block block = extension.read();
  if (type == 'x') return read_pax_records(block.bytes, next);
  next.name = name_at(block.bytes, 0);
}

}  // namespace

void walk_tar(const Extent& archive, Budget& budget, const VisitMember& visit) {
  Overrides next;
  for (uint64_t at = 0; at < archive.size();) {
    budget.spend_entry();
    const auto block = archive.get<std::array<char, kBlockBytes>>(at, "a member's header");
    const std::string_view header{block.data(), block.size()};
    if (header.front() == '\0') return;
    const char type = header[156];
    const bool is_extension = type == 'L' || type == 'x';
    const uint64_t size_bytes = next.size_bytes && !is_extension ? *next.size_bytes : size_of(header);
    const Extent member = archive.part(at + kBlockBytes, size_bytes, "a member");
    at += kBlockBytes + ((member.size() + kBlockBytes - 1) / kBlockBytes * kBlockBytes);

    if (is_extension) {
      read_extension(type, member, next);
      continue;
    }
    const bool is_regular_file = type == '0' || type == '\0';
    if (is_regular_file) visit(next.name.empty() ? name_of(header) : next.name, [&] { return member; });
    next = {};
  }
}

}  // namespace gmt::scan
