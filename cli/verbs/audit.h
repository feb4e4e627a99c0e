#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "cli/audit_scope.h"
#include "cli/destination.h"

namespace gmt::cli {

struct AuditOptions {
  std::vector<std::filesystem::path> paths;
  AuditScope scope;
  Destination destination;
  std::vector<std::string> rules;
};
int audit(const AuditOptions& options);

}  // namespace gmt::cli
