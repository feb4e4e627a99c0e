#pragma once

#include <filesystem>
#include <string>

namespace gmt::cli {

struct ReproOptions {
  std::string name;              // Empty: every case.
  std::filesystem::path folder;  // Empty: keep nothing.
  std::filesystem::path from;    // If not empty, nothing is run.
  std::string format;
};
int repro(const ReproOptions& options);

}  // namespace gmt::cli
