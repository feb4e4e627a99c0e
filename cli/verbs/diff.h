#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "cli/audit_scope.h"
#include "cli/destination.h"

namespace gmt::cli {

struct DiffOptions {
  std::filesystem::path before;
  std::filesystem::path after;
  AuditScope scope;
  Destination destination;
  std::vector<std::string> rules;
};
int diff(const DiffOptions& options);

}  // namespace gmt::cli
