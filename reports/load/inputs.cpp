#include "reports/load/inputs.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <map>
#include <thread>
#include <tuple>

#include "reports/json/json.h"
#include "reports/json/report_reader.h"
#include "reports/load/analyse.h"
#include "reports/load/input_files.h"

namespace gmt::reports {
namespace {

namespace fs = std::filesystem;

// In a folder with more, a process is read from the smaller of its recording and its report, not from both.
constexpr size_t kManyFiles = 128;
// A folder may hold traces of a gigabyte, which are JSON too.
constexpr uintmax_t kMaxForeignBytes = uintmax_t{16} << 20U;
constexpr unsigned kMaxThreads = 8;

// In rising order of preference. A report by this version has the same analysis as the recording would get,
// and the names from binaries that may have been replaced since.
enum class Source : uint8_t { kOtherJson, kRecording, kCurrentJson };

struct Entry {
  ProcessReport process;
  Source source;

  [[nodiscard]] auto worth() const { return std::tuple{process.complete, process.duration_ns, source}; }
};

// Files of one process, to try in turn until one has all of it.
struct Reading {
  std::vector<fs::path> files;
  std::vector<Entry> entries;
  std::vector<std::string> warnings;
};

class Collector {
 public:
  Collector(const Warn& warn, std::optional<uint32_t> rank) : warn_{warn}, rank_{rank} {}

  void add_file(const fs::path& path) {
    for (Entry& entry : read(path, false)) add(std::move(entry));
  }

  void add_folder(const fs::path& folder) {
    const std::vector<fs::path> files = candidates_in(folder);
    std::vector<Reading> readings = plan(files);
    read_all(readings);
    bool found_any = rank_ && !files.empty();
    for (Reading& reading : readings) {
      for (const std::string& warning : reading.warnings) warn_(warning);
      for (Entry& entry : reading.entries) add(std::move(entry));
      found_any |= !reading.entries.empty();
    }
    if (!found_any) {
      throw InputError{
          fmt::format("{}: the folder has no recording (.gmt) or JSON report to read", folder.string())};
    }
  }

  Report take() {
    if (rank_ && processes_.empty()) throw InputError{fmt::format("there is no process of rank {}", *rank_)};
    Report report;
    for (auto& [id, entry] : processes_) report.processes.push_back(std::move(entry.process));
    std::ranges::stable_sort(report.processes, {}, [](const ProcessReport& process) {
      return std::tie(process.rank, process.start_unix_ms, process.pid);
    });
    return report;
  }

 private:
  [[nodiscard]] std::vector<Reading> plan(const std::vector<fs::path>& files) const {
    const bool pairs_up = rank_ || files.size() > kManyFiles;
    std::vector<Reading> readings;
    for (const fs::path& file : files) {
      const fs::path recording = fs::path{file}.replace_extension(".gmt");
      const bool has_recording = pairs_up && std::ranges::binary_search(files, recording);
      if (const auto process = rank_ && has_recording ? process_of(recording) : std::nullopt;
          process && process->rank != rank_)
        continue;
      if (!rank_ && has_recording && !readings.empty() && readings.back().files.front() == recording) {
        std::error_code ignored;
        std::vector<fs::path>& both = readings.back().files;
        both.insert(
            fs::file_size(file, ignored) < fs::file_size(recording, ignored) ? both.begin() : both.end(),
            file);
      } else {
        readings.push_back({{file}});
      }
    }
    return readings;
  }

  void read_all(std::vector<Reading>& readings) {
    std::atomic<size_t> next{0};
    const auto work = [&] {
      for (size_t i = next++; i < readings.size(); i = next++) read_one(readings[i]);
    };
    std::vector<std::future<void>> helpers;
    // Deferred is for a machine that refuses a thread.
    while (helpers.size() + 1 <
           std::min<size_t>({readings.size(), std::thread::hardware_concurrency(), kMaxThreads}))
      helpers.push_back(std::async(std::launch::async | std::launch::deferred, work));
    work();
    for (std::future<void>& helper : helpers) helper.get();
  }

  void read_one(Reading& reading) {
    for (const fs::path& file : reading.files) {
      if (std::error_code ignored; fs::file_size(file, ignored) > kMaxForeignBytes && !looks_like_ours(file))
        continue;
      try {
        std::ranges::move(read(file, true), std::back_inserter(reading.entries));
        if (!reading.entries.empty() && reading.entries.back().process.complete) return;
      } catch (const InputError& error) {
        if (looks_like_ours(file)) reading.warnings.push_back(fmt::format("{}; skipped", error.what()));
      }
    }
  }

  std::vector<Entry> read(const fs::path& path, bool in_folder) {
    std::vector<Entry> entries;
    read_file(path, [&](std::istream& in) {
      if (is_recording(in)) return entries.push_back({analyse(in, symbolizer_), Source::kRecording});
      const std::string bytes = read_json(in);
      std::optional<Report> report = reader_.read(bytes);
      if (!report && in_folder && kind_of_json(bytes) != Report::kKind) return;
      if (!report) report = from_json<Report>(bytes);
      const Source source =
          report->gpumemtrace_version == GMT_VERSION ? Source::kCurrentJson : Source::kOtherJson;
      for (ProcessReport& process : report->processes) entries.push_back({std::move(process), source});
    });
    std::erase_if(entries, [&](const Entry& entry) { return rank_ && entry.process.rank != rank_; });
    return entries;
  }

  void add(Entry entry) {
    const auto known = processes_.find(entry.process.recording_id);
    if (known == processes_.end() || entry.worth() > known->second.worth()) {
      const std::string id = entry.process.recording_id;
      processes_.insert_or_assign(id, std::move(entry));
    }
  }

  const Warn& warn_;
  std::optional<uint32_t> rank_;
  Symbolizer symbolizer_;
  ReportReader reader_;
  std::map<std::string, Entry> processes_;
};

}  // namespace

ProcessReport analyse_recording(const fs::path& path, Symbolizer& symbolizer) {
  ProcessReport process;
  read_file(path, [&](std::istream& in) { process = analyse(in, symbolizer); });
  return process;
}

Report load_report(std::span<const fs::path> paths, const Warn& warn, std::optional<uint32_t> rank) {
  Collector collector{warn, rank};
  for (const fs::path& path : paths) {
    if (std::error_code ignored; fs::is_directory(path, ignored)) {
      collector.add_folder(path);
    } else {
      collector.add_file(path);
    }
  }
  return collector.take();
}

std::optional<Audit> load_saved_audit(const fs::path& path) {
  if (std::error_code ignored; !fs::is_regular_file(path, ignored)) return std::nullopt;
  std::optional<Audit> audit;
  read_file(path, [&](std::istream& in) {
    std::string bytes;
    try {
      bytes = read_json(in);
      if (kind_of_json(bytes) != Audit::kKind) return;
    } catch (const InputError&) {
      return;  // It may be a recording or a binary, whose readers say what is wrong.
    }
    audit = from_json<Audit>(bytes);
  });
  return audit;
}

}  // namespace gmt::reports
