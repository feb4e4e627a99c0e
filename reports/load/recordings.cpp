#include "reports/load/recordings.h"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "recording/reader.h"
#include "reports/load/analyse.h"
#include "reports/load/input_files.h"
#include "reports/text/quantities.h"

namespace gmt::reports {
namespace {

namespace fs = std::filesystem;

RecordingFile open_recording(const fs::path& path) {
  RecordingFile file{path};
  read_file(path, [&](std::istream& in) {
    if (!fs::is_regular_file(path))
      throw InputError{"an export reads it twice, so it must be a regular file"};
    if (!is_recording(in)) {
      read_json(in);  // Says so if it is neither.
      throw InputError{
          "a JSON report has no single events; give its recording (.gmt), or use --format folded"};
    }
    recording::Reader reader{in};
    file.process = recording::read_process(reader);
  });
  return file;
}

void add_folder(const fs::path& folder, const Warn& warn, std::vector<RecordingFile>& files) {
  const size_t before = files.size();
  for (const fs::path& path : candidates_in(folder)) {
    try {
      if (path.extension() == ".gmt") files.push_back(open_recording(path));
    } catch (const InputError& error) {
      warn(fmt::format("{}; skipped", error.what()));
    }
  }
  if (files.size() == before)
    throw InputError{fmt::format("{}: the folder has no recording (.gmt) to read", folder.string())};
}

// Passes everything on, and counts the launches.
class Counting final : public Listener {
 public:
  explicit Counting(Listener& next) : next_{next} {}

  void begin(const recording::Process& process) override { next_.begin(process); }
  void on_work(const WorkEvent& work) override {
    launches += work.kind == "kernel" ? 1 : 0;
    next_.on_work(work);
  }
  void on_memory(const LedgerEvent& event) override { next_.on_memory(event); }
  void on_range(const Range& range) override { next_.on_range(range); }
  void end(const ProcessReport& process) override { next_.end(process); }

  uint64_t launches = 0;

 private:
  Listener& next_;
};

}  // namespace

std::vector<RecordingFile> find_recordings(std::span<const fs::path> paths, const Warn& warn,
                                           std::optional<uint32_t> rank) {
  std::vector<RecordingFile> files;
  for (const fs::path& path : paths) {
    if (std::error_code ignored; fs::is_directory(path, ignored)) {
      add_folder(path, warn, files);
    } else {
      files.push_back(open_recording(path));
    }
  }
  std::erase_if(files, [&](const RecordingFile& file) { return rank && file.process.rank != rank; });
  if (rank && files.empty()) throw InputError{fmt::format("there is no process of rank {}", *rank)};

  // Of two copies the larger comes first: the other was taken while the process ran.
  std::ranges::stable_sort(files, {}, [](const RecordingFile& file) {
    std::error_code ignored;
    const recording::Process& process = file.process;
    return std::tuple{process.rank, process.start_unix_ns, process.recording_id,
                      ~fs::file_size(file.path, ignored)};
  });
  const auto copies =
      std::ranges::unique(files, {}, [](const RecordingFile& file) { return file.process.recording_id; });
  files.erase(copies.begin(), copies.end());
  return files;
}

void replay_all(std::span<const RecordingFile> recordings, Listener& listener, const Warn& warn) {
  Symbolizer symbolizer;
  Counting counting{listener};
  uint64_t launches = 0;
  for (const RecordingFile& file : recordings) {
    read_file(file.path, [&](std::istream& in) {
      const ProcessReport process = analyse(in, symbolizer, &counting);
      launches += process.timing.launches;
      if (process.incomplete_reason)
        warn(fmt::format("{} is incomplete: {}", file.path.string(), *process.incomplete_reason));
    });
  }
  if (counting.launches < launches) {
    warn(fmt::format("{} of {} have no time of their own, and so no event; `gpumemtrace report` says why",
                     grouped(launches - counting.launches), counted(launches, "launch", "launches")));
  }
}

}  // namespace gmt::reports
