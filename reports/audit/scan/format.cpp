#include "reports/audit/scan/format.h"

#include <elf.h>

#include <charconv>
#include <cstddef>

#include "reports/audit/scan/extent.h"
#include "reports/audit/scan/fatbin.h"

namespace gmt::scan {

using namespace std::string_view_literals;

Format format_of(std::string_view start) {
  constexpr uint64_t kTarMagicAt = 257;
  // CUDA has no 32-bit or big-endian hosts.
  if (start.starts_with(ELFMAG "\2\1")) {
    const bool is_cubin = start.size() >= sizeof(Elf64_Ehdr) &&
                          load<uint16_t>(start, offsetof(Elf64_Ehdr, e_machine)) == EM_CUDA;
    return is_cubin ? Format::kCubin : Format::kHostElf;
  }
  if (start.size() >= sizeof kFatbinMagic && load<uint32_t>(start, 0) == kFatbinMagic) return Format::kFatbin;
  if (start.starts_with("!<arch>\n") || start.starts_with("!<thin>\n")) return Format::kAr;
  if (start.starts_with("PK\3\4") || start.starts_with("PK\5\6")) return Format::kZip;
  if (start.starts_with("\x1f\x8b\x08")) return Format::kGzip;
  if (start.starts_with("\x28\xb5\x2f\xfd")) return Format::kZstd;
  if (start.starts_with("\3757zXZ\0"sv)) return Format::kXz;
  if (start.size() > kTarMagicAt && start.substr(kTarMagicAt).starts_with("ustar")) return Format::kTar;
  return ptx_target(start) ? Format::kPtx : Format::kOther;
}

std::optional<Architecture> ptx_target(std::string_view start) {
  constexpr auto kDirective = "\n.target sm_"sv;
  const size_t at = start.find(kDirective);
  if (at == std::string_view::npos || start.substr(0, at).find(".version ") == std::string_view::npos)
    return {};
  Architecture target;
  const char* end = start.data() + start.size();
  const auto [next, error] = std::from_chars(start.data() + at + kDirective.size(), end, target.number);
  if (error != std::errc{}) return {};
  if (next != end && (*next == 'a' || *next == 'f')) target.suffix = *next;
  return target;
}

}  // namespace gmt::scan
