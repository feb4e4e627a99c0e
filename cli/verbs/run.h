#pragma once

#include <string>

#include "cli/traced_command.h"

namespace gmt::cli {

struct RunOptions {
  TracedCommand command;
  std::string report = "on";
  int repeat = 1;
};
int run(const RunOptions& options);

}  // namespace gmt::cli
