#include "reports/render/job_document.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "reports/text/names.h"
#include "reports/text/quantities.h"

namespace gmt::reports {
namespace {

constexpr size_t kSummaryJobRows = 8;
constexpr size_t kSummaryOutliers = 5;
constexpr size_t kSummaryJobFindings = 3;
constexpr size_t kUuidWidth = 12;

// 0-3, 7, 9-10
std::string runs_text(const std::vector<uint32_t>& ranks, Detail detail) {
  constexpr size_t kSummaryRuns = 4;
  std::vector<std::string> runs;
  for (size_t begin = 0, end = 0; begin < ranks.size(); begin = ++end) {
    if (detail == Detail::kSummary && runs.size() == kSummaryRuns)
      return fmt::format("{} and {} more", fmt::join(runs, ", "), grouped(ranks.size() - begin));
    while (end + 1 < ranks.size() && ranks[end + 1] == ranks[end] + 1) ++end;
    runs.push_back(begin == end ? std::to_string(ranks[begin])
                                : fmt::format("{}-{}", ranks[begin], ranks[end]));
  }
  return fmt::format("{}", fmt::join(runs, ", "));
}

std::string ranks_text(const std::vector<uint32_t>& ranks, Detail detail) {
  return (ranks.size() == 1 ? "rank " : "ranks ") + runs_text(ranks, detail);
}

std::string measure_label(Measure measure) {
  constexpr std::array kLabels{"peak", "local memory", "kernel time", "launches"};
  return kLabels.at(static_cast<size_t>(measure));
}

std::string value_text(uint64_t value, Measure measure) {
  if (measure == Measure::kKernelNs) return time_text(value);
  return measure == Measure::kLaunches ? grouped(value) : size_text(value);
}

Grid spread_grid(const Job& job) {
  Grid grid{{{"over the ranks"},
             {"lowest", kNumberColumn},
             {"median", kNumberColumn},
             {"highest", kNumberColumn},
             {"lowest rank", kNumberColumn},
             {"highest rank", kNumberColumn}}};
  for (const JobSpread& spread : job.spreads) {
    const auto rank = [&](uint32_t number) {
      return spread.min == spread.max ? "-" : std::to_string(number);
    };
    grid.rows.push_back({measure_label(spread.measure), value_text(spread.min, spread.measure),
                         value_text(spread.median, spread.measure), value_text(spread.max, spread.measure),
                         rank(spread.min_rank), rank(spread.max_rank)});
  }
  return grid;
}

Bullets outlier_list(std::span<const Outlier> outliers) {
  Bullets bullets;
  for (const Outlier& outlier : outliers) {
    bullets.items.push_back(fmt::format("rank {} on {}: {} {} against a median of {}{}.", outlier.rank,
                                        outlier.host, measure_label(outlier.measure),
                                        value_text(outlier.value, outlier.measure),
                                        value_text(outlier.median, outlier.measure),
                                        outlier.reason ? ", mostly from " + *outlier.reason : ""));
  }
  return bullets;
}

Grid gpu_grid(std::span<const JobGpu> gpus, Detail detail) {
  Grid grid{{{"GPU", kCodeColumn},
             {"host", kCodeColumn},
             {"ranks"},
             {"peaks summed", kNumberColumn},
             {"of", kNumberColumn},
             {"idle contexts"}}};
  for (const JobGpu& gpu : gpus) {
    std::string idle = gpu.idle_ranks.empty() ? "-" : ranks_text(gpu.idle_ranks, detail);
    if (!gpu.idle_ranks.empty() && gpu.idle_bytes) idle.insert(0, size_text(*gpu.idle_bytes) + ": ");
    grid.rows.push_back({gpu.uuid.value_or("?").substr(0, detail == Detail::kFull ? SIZE_MAX : kUuidWidth),
                         gpu.host, runs_text(gpu.ranks, detail), size_text(gpu.summed_peak_bytes),
                         gpu.total_bytes ? size_text(*gpu.total_bytes) : "-", idle});
  }
  return grid;
}

Grid member_grid(std::span<const JobMember> members) {
  Grid grid{{{"rank", kNumberColumn},
             {"host", kCodeColumn},
             {"pid", kNumberColumn},
             {"peak", kNumberColumn},
             {"local memory", kNumberColumn},
             {"launches", kNumberColumn},
             {"kernel time", kNumberColumn},
             {"findings"}}};
  for (const JobMember& member : members) {
    grid.rows.push_back({std::to_string(member.rank), member.host, std::to_string(member.pid),
                         size_text(member.peak_bytes), size_text(member.local_memory_bytes),
                         grouped(member.launches), member.kernel_ns ? time_text(*member.kernel_ns) : "-",
                         fmt::format("{}", fmt::join(member.findings, ", "))});
  }
  return grid;
}

void add_gaps(const Job& job, Detail detail, Document& document) {
  if (!job.missing_ranks.empty()) {
    document.emplace_back(Alert{
        "There is no recording of " + ranks_text(job.missing_ranks, detail) + ".",
        "They never initialised CUDA, did not get LD_PRELOAD, or wrote to a folder that is not shared."});
  }
  if (!job.incomplete_ranks.empty()) {
    document.emplace_back(Alert{"Incomplete: " + ranks_text(job.incomplete_ranks, detail) +
                                " crashed, were killed or still run."});
  }
}

std::string footnote_of(const Job& job) {
  std::vector<std::string> parts;
  const auto add = [&](size_t count, size_t listed, const char* singular, const char* plural) {
    if (count > listed) parts.push_back(counted(count - listed, singular, plural));
  };
  add(job.outliers.size(), kSummaryOutliers, "more outlier", "more outliers");
  add(job.findings.size(), kSummaryJobFindings, "more finding", "more findings");
  add(job.gpus.size(), kSummaryJobRows, "more GPU", "more GPUs");
  add(job.members.size(), kSummaryJobRows, "more process", "more processes");
  return (parts.empty() ? "" : fmt::format("{}: see --full. ", fmt::join(parts, ", "))) +
         "`gpumemtrace report --rank N` shows one rank.";
}

}  // namespace

Document job_document(const Job& job, Detail detail) {
  Document document{
      Heading{fmt::format("{}: {} on {}, {}   {}", job.program.value_or("job"), counted(job.ranks, "rank"),
                          counted(job.hosts, "host"), counted(job.gpus.size(), "GPU"),
                          job.gpus.empty() ? "" : job.gpus.front().name.value_or(""))}};
  add_gaps(job, detail, document);
  document.emplace_back(spread_grid(job));
  if (!job.outliers.empty()) {
    document.emplace_back(Paragraph{"Outliers", true});
    document.emplace_back(outlier_list(shown(job.outliers, kSummaryOutliers, detail)));
  }
  for (const auto& [finding, ranks] : shown(job.findings, kSummaryJobFindings, detail))
    document.emplace_back(
        Alert{fmt::format("On {}: {}", ranks_text(ranks, detail), finding.message), finding.advice});
  if (!job.gpus.empty()) document.emplace_back(gpu_grid(shown(job.gpus, kSummaryJobRows, detail), detail));
  document.emplace_back(member_grid(shown(job.members, kSummaryJobRows, detail)));
  if (detail == Detail::kSummary) document.emplace_back(Paragraph{footnote_of(job)});
  return document;
}

}  // namespace gmt::reports
