// Static libraries, in the GNU form. libarchive refuses those whose long names hold a folder, as from `ar P`.
#include <ar.h>

#include <charconv>

#include "reports/audit/scan/archives.h"
#include "reports/audit/scan/elf_image.h"

namespace gmt::scan {
namespace {

uint64_t decimal(std::string_view field) {
  uint64_t value = 0;
  if (std::from_chars(field.data(), field.data() + field.size(), value).ec != std::errc{}) {
    throw damaged("a member's header has a bad number");
  }
  return value;
}

std::string_view member_name(std::string_view field, std::string_view long_names) {
  if (!field.starts_with('/'))
    return field.substr(0, std::min(field.find('/'), field.find_last_not_of(' ') + 1));
  const uint64_t offset = decimal(field.substr(1));
  if (offset >= long_names.size()) throw damaged("a name lies outside its table");
  const std::string_view rest = long_names.substr(offset, kMaxNameBytes + 2);
  const size_t end = rest.find("/\n");
  if (end == std::string_view::npos) throw over_limit("a name is longer than 64 KiB");
  return rest.substr(0, end);
}

}  // namespace

void walk_ar(const Extent& archive, Budget& budget, const VisitMember& visit) {
  if (archive.first(SARMAG).read().bytes != ARMAG) {
    throw Refusal{"a thin archive holds no code; audit the objects that it names"};
  }
  Block long_names;
  for (uint64_t at = SARMAG; at < archive.size();) {
    budget.spend_entry();
    const auto header = archive.get<ar_hdr>(at, "a member's header");
    if (std::string_view{header.ar_fmag, sizeof header.ar_fmag} != ARFMAG)
      throw damaged("a member has no header");
    const Extent member =
        archive.part(at + sizeof header, decimal({header.ar_size, sizeof header.ar_size}), "a member");
    at += sizeof header + member.size() + (member.size() % 2);

    const std::string_view name{header.ar_name, sizeof header.ar_name};
    const bool is_symbol_index = name.starts_with("/ ") || name.starts_with("/SYM64/");
    if (name.starts_with("//")) {
      long_names = read_table(member);
    } else if (!is_symbol_index) {
      visit(member_name(name, long_names.bytes), [&] { return member; });
    }
  }
}

}  // namespace gmt::scan
