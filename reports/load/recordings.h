// The recordings that an export of single events reads.
#pragma once

#include "reports/load/inputs.h"
#include "reports/replay/listener.h"

namespace gmt::reports {

struct RecordingFile {
  std::filesystem::path path;
  recording::Process process;
};

// By rank and start, each process once. Paths and `rank` are as for load_report, but a JSON report has no
// events. Throws InputError.
std::vector<RecordingFile> find_recordings(std::span<const std::filesystem::path> paths, const Warn& warn,
                                           std::optional<uint32_t> rank);

// Warns of what the recordings lack.
void replay_all(std::span<const RecordingFile> recordings, Listener& listener, const Warn& warn);

}  // namespace gmt::reports
