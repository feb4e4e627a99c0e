#pragma once

#include "cli/usage.h"

namespace gmt::cli {

// Prints roff.
int man(const Usage& usage);

}  // namespace gmt::cli
