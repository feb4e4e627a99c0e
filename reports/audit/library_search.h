// Finds a needed library where glibc's loader would, without running the loader.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "reports/audit/scan/scan.h"

namespace gmt::reports {

using Folders = std::vector<std::filesystem::path>;

// A file whose libraries are looked for.
struct Requester {
  // `inherited` is the `rpath` of the file that needs this one.
  Requester(std::filesystem::path file, const scan::DynamicLinking& linking, const Folders& inherited);

  std::filesystem::path path;
  std::vector<std::string> needed;
  Folders rpath;
  Folders runpath;
};

class LibrarySearch {
 public:
  LibrarySearch();

  [[nodiscard]] std::optional<std::filesystem::path> find(const std::string& name,
                                                          const Requester& requester) const;

 private:
  std::string library_path_;
  Folders system_;
};

}  // namespace gmt::reports
