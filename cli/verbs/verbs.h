// The verbs, each in the file of its name. They return the exit status, and throw what main is to print.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "cli/output.h"
#include "cli/traced_command.h"
#include "reports/model/audit.h"

namespace gmt::cli {

struct RunOptions {
  TracedCommand command;
  std::string report = "on";
  int repeat = 1;
};
int run(const RunOptions& options);

struct ReportOptions {
  std::vector<std::filesystem::path> paths;
  Destination destination;
  std::optional<uint32_t> rank;
  bool watch = false;
};
int report(const ReportOptions& options);

struct ExportOptions {
  std::vector<std::filesystem::path> paths;
  std::string format;          // Empty: what the file's extension says.
  std::filesystem::path file;  // Empty: standard output.
  std::string table;           // Empty: launches.
  std::optional<uint32_t> rank;
  std::optional<double> from_s;
  std::optional<double> to_s;
};
int export_files(const ExportOptions& options);

// How binaries are read, by `audit` and by `diff`.
struct AuditScope {
  std::string gpu;  // Empty: the GPU present.
  bool no_deps = false;

  [[nodiscard]] std::optional<reports::TargetGpu> chosen_gpu() const;
  [[nodiscard]] reports::Audit gather(std::span<const std::filesystem::path> paths) const;
};

// Returns whether there were any.
bool warn_of_refusals(const reports::Audit& audit);

struct AuditOptions {
  std::vector<std::filesystem::path> paths;
  AuditScope scope;
  Destination destination;
  std::vector<std::string> rules;
};
int audit(const AuditOptions& options);

struct DiffOptions {
  std::filesystem::path before;
  std::filesystem::path after;
  AuditScope scope;
  Destination destination;
  std::vector<std::string> rules;
};
int diff(const DiffOptions& options);

struct ReproOptions {
  std::string name;              // Empty: every case.
  std::filesystem::path folder;  // Empty: keep nothing.
  std::filesystem::path from;    // If not empty, nothing is run.
  std::string format;
};
int repro(const ReproOptions& options);

int doctor();

bool is_of_rank(const std::filesystem::path& recording);

// For the library, at the traced program's exit: writes the JSON report and prints the summary. A rank
// gets one line, and so does each of many processes.
int finish(const std::vector<std::filesystem::path>& recordings);

// The same with only a line a process.
int finish_briefly(const std::vector<std::filesystem::path>& recordings);

// For `doctor`: the smallest CUDA program that allocates and launches.
int self_test();

}  // namespace gmt::cli
