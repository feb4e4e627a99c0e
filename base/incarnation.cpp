#include "base/incarnation.h"

#include "base/small_file.h"

namespace gmt {

std::string incarnation_of(uint32_t pid) {
  const std::string stat = read_small_file("/proc/" + std::to_string(pid) + "/stat");
  // The command's name can hold anything, so fields are counted from the bracket that closes it.
  size_t at = stat.rfind(") ");
  if (at == std::string::npos || stat[at + 2] == 'Z') return {};
  constexpr int kFieldsToStartTime = 20;
  for (int field = 0; field < kFieldsToStartTime && at != std::string::npos; ++field)
    at = stat.find(' ', at + 1);
  if (at == std::string::npos) return {};
  const std::string boot = read_small_file("/proc/sys/kernel/random/boot_id");
  return boot.substr(0, boot.find('\n')) + stat.substr(at, stat.find(' ', at + 1) - at);
}

}  // namespace gmt
