// Turns the paths that a user gives into one report.
#pragma once

#include <filesystem>
#include <functional>
#include <span>

#include "reports/model/audit.h"
#include "reports/model/report.h"
#include "reports/symbols/symbolizer.h"

namespace gmt::reports {

using Warn = std::function<void(const std::string&)>;

// Throws InputError.
ProcessReport analyse_recording(const std::filesystem::path& path, Symbolizer& symbolizer);

// Each path is a recording, a JSON report, or a folder that has them at any depth. A bad file that was named
// throws InputError; a bad one in a folder is a warning, and the rest are still read. A process that is there
// twice counts once. With `rank`, the others are left out.
Report load_report(std::span<const std::filesystem::path> paths, const Warn& warn,
                   std::optional<uint32_t> rank = std::nullopt);

// Nothing unless the path is a regular file that `audit --format json` wrote. Throws InputError.
std::optional<Audit> load_saved_audit(const std::filesystem::path& path);

}  // namespace gmt::reports
