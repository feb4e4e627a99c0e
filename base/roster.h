// How traced processes tell `gpumemtrace run` what they tried to record, so that it can say why a recording
// is not there. An entry is a symbolic link, which takes no descriptor and no room on a disk, and no size
// limit refuses it.
#pragma once

#include <unistd.h>

#include <climits>
#include <filesystem>
#include <string>
#include <tuple>
#include <vector>

#include "base/random_id.h"

namespace gmt {

struct RosterEntry {
  bool has_failed = false;
  std::string text;  // The recording's path, or why there is none.
};

// Does nothing if there is no such folder, as on another machine.
inline void sign_roster(const std::string& folder, const RosterEntry& entry) {
  if (folder.empty()) return;
  const std::string target = (entry.has_failed ? "-" : "+") + entry.text.substr(0, PATH_MAX - 2);
  std::ignore = symlink(target.c_str(), (folder + "/" + random_id()).c_str());
}

inline std::vector<RosterEntry> read_roster(const std::filesystem::path& folder) {
  std::vector<RosterEntry> entries;
  std::error_code ignored;
  for (const std::filesystem::directory_entry& link : std::filesystem::directory_iterator{folder, ignored}) {
    const std::string target = std::filesystem::read_symlink(link, ignored);
    if (!target.empty()) entries.push_back({target[0] == '-', target.substr(1)});
  }
  return entries;
}

}  // namespace gmt
