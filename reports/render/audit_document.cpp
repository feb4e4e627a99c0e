#include "reports/render/audit_document.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "reports/audit/prediction.h"
#include "reports/render/diff_document.h"
#include "reports/text/names.h"
#include "reports/text/quantities.h"

namespace gmt::reports {
namespace {

constexpr size_t kSummaryAuditRows = 8;
constexpr size_t kSummaryNotes = 3;
constexpr const char* kNoGpu = "No GPU, so no pool is predicted; name one, as in --gpu H100.";

std::string gpu_text(const TargetGpu& gpu) {
  return fmt::format("{} ({}, {} x {} threads)", gpu.name, gpu.arch.value_or("any architecture"),
                     counted(gpu.multiprocessors, "SM"), grouped(gpu.threads_per_multiprocessor));
}

std::string pool_text(const std::optional<PoolRange>& pool) {
  if (!pool) return "";
  if (pool->min == pool->max) return size_text(pool->max);
  return fmt::format("{}-{} MiB", grouped(pool->min / kMiB), grouped(pool->max / kMiB));
}

std::string frame_text(const auto& code) {
  return (code.frame_is_lower_bound ? ">=" : "") + grouped(code.frame_bytes);
}

void add_more(size_t left, const char* singular, Document& document) {
  if (left > 0) {
    document.emplace_back(
        Paragraph{counted(left, fmt::format("more {}", singular)) + "; --full lists them."});
  }
}

Grid kernel_grid(const Audit& audit) {
  return {{{audit.gpu ? "predicted pool" : "", kNumberColumn},
           {"frame B", kNumberColumn},
           {"regs", kNumberColumn},
           {"shared B", kNumberColumn},
           {"arch"},
           {"kernel", kCodeColumn}}};
}

std::vector<std::string> kernel_row(const AuditedKernel& kernel, std::string name) {
  return {pool_text(kernel.predicted_pool_bytes), frame_text(kernel), grouped(kernel.registers),
          grouped(kernel.shared_bytes),           kernel.arch,        std::move(name)};
}

void add_verdict(const Audit& audit, const Ranking& ranking, Document& document) {
  if (ranking.kernels.empty()) return;
  const auto& [file, kernel] = ranking.kernels.front();
  if (ranking.growing == 0) {
    document.emplace_back(Paragraph{fmt::format(
        "No known frame exceeds the {} B that every context starts with.", grouped(kDefaultFrameBytes))});
    return;
  }
  std::string text = fmt::format("{} in {} has a frame of {}{} B.", short_name(kernel->name->demangled),
                                 file_name(file->path), kernel->frame_is_lower_bound ? "at least " : "",
                                 grouped(kernel->frame_bytes));
  if (audit.gpu) {
    text += fmt::format(" One launch is predicted to grow the local-memory pool from {} to {}{}.",
                        pool_text(ranking.default_pool_bytes), pool_text(kernel->predicted_pool_bytes),
                        ranking.exceeds_memory ? ", which is more than the GPU has" : "");
  }
  document.emplace_back(Alert{
      text, fmt::format("{} would grow the pool. The largest one launched sets its size; they do not add up.",
                        counted(ranking.growing, "kernel"))});
}

void add_top_kernels(const Audit& audit, const Ranking& ranking, Document& document) {
  if (ranking.kernels.empty()) return;
  Grid grid = ranked_kernel_grid(audit, ranking, Detail::kSummary);
  const size_t left = ranking.kernels.size() - grid.rows.size();
  document.emplace_back(std::move(grid));
  add_more(left, "kernel", document);
}

std::string list(const std::vector<std::string>& names) {
  return names.empty() ? "none" : fmt::format("{}", fmt::join(names, ", "));
}

void add_file(const Audit& audit, const AuditedFile& file, Document& document) {
  document.emplace_back(Paragraph{fmt::format("{}{}. Machine code: {}. PTX: {}.", file.path,
                                              file.needed_by ? ", needed by " + *file.needed_by : "",
                                              list(file.architectures), list(file.ptx_architectures))});
  if (file.kernels.empty()) return;
  Grid grid = kernel_grid(audit);
  for (const AuditedKernel& kernel : file.kernels)
    grid.rows.push_back(kernel_row(kernel, kernel.name->demangled));
  document.emplace_back(std::move(grid));
}

void add_notes(const std::vector<std::string>& notes, const char* ending, Detail detail, Document& document) {
  if (notes.empty()) return;
  Bullets bullets;
  for (const std::string& note : shown(notes, kSummaryNotes, detail)) bullets.items.push_back(note + ending);
  if (const size_t left = notes.size() - bullets.items.size(); left > 0)
    bullets.items.push_back(fmt::format("{} more; --full lists them.", grouped(left)));
  document.emplace_back(std::move(bullets));
}

std::string largest_text(const std::optional<LargestFrame>& largest) {
  if (!largest) return "not known";
  return fmt::format("{} B ({})", grouped(largest->frame_bytes), short_name(largest->kernel, 40));
}

std::vector<std::string> change_row(const CodeChange& change, Detail detail) {
  const auto cell = [&](auto text_of) {
    if (!change.before || !change.after) return text_of(change.before ? *change.before : *change.after);
    const std::string before = text_of(*change.before);
    const std::string after = text_of(*change.after);
    return before == after ? after : before + " -> " + after;
  };
  return {!change.before  ? "added"
          : !change.after ? "gone"
                          : "changed",
          cell([](const CodeFigures& code) { return frame_text(code); }),
          cell([](const CodeFigures& code) { return grouped(code.registers); }),
          cell([](const CodeFigures& code) { return grouped(code.shared_bytes); }),
          cell([](const CodeFigures& code) { return code.arch; }),
          detail == Detail::kFull ? change.name->demangled : short_name(change.name->demangled, 36)};
}

}  // namespace

Grid ranked_kernel_grid(const Audit& audit, const Ranking& ranking, Detail detail) {
  const bool names_files = ranking.files_with_code > 1;
  const bool is_short = detail == Detail::kSummary;
  Grid grid = kernel_grid(audit);
  if (names_files) grid.columns.push_back({"file", kCodeColumn});
  for (const auto& [file, kernel] : shown(ranking.kernels, kSummaryAuditRows, detail)) {
    const std::string& name = kernel->name->demangled;
    grid.rows.push_back(kernel_row(*kernel, is_short ? short_name(name, names_files ? 30 : 48) : name));
    if (names_files) grid.rows.back().push_back(clipped(file_name(file->path), is_short ? 18 : SIZE_MAX));
  }
  return grid;
}

Grid file_grid(const Audit& audit) {
  Grid grid{{{"file", kCodeColumn},
             {"kernels", kNumberColumn},
             {"machine code"},
             {"PTX"},
             {"needed by", kCodeColumn}}};
  for (const AuditedFile& file : audit.files) {
    if (file.refusal) continue;
    grid.rows.push_back({file.path, grouped(file.kernels.size()), list(file.architectures),
                         list(file.ptx_architectures), file.needed_by.value_or("")});
  }
  return grid;
}

Document audit_document(const Audit& audit, const Ranking& ranking, Detail detail) {
  Document document;
  document.emplace_back(Paragraph{
      fmt::format("Read {}, {} with GPU code: {}.", counted(audit.binaries_read, "binary", "binaries"),
                  ranking.files_with_code == 0 ? "none" : grouped(ranking.files_with_code),
                  counted(ranking.kernels.size(), "kernel") + (audit.gpu ? " for this GPU" : "")),
      ranking.files_with_code > 0});
  if (ranking.files_with_code > 0) {
    document.emplace_back(Paragraph{
        audit.gpu ? "Pools are predicted, not measured, for " + gpu_text(*audit.gpu) + "." : kNoGpu});
  }
  add_verdict(audit, ranking, document);
  if (detail == Detail::kSummary) add_top_kernels(audit, ranking, document);
  for (const AuditedFile& file : audit.files) {
    if (detail == Detail::kFull && !file.refusal) add_file(audit, file, document);
  }
  if (!ranking.lower_bounds.empty()) {
    document.emplace_back(Paragraph{fmt::format(
        "The frame is only a lower bound (>=) for {}, such as {}: recursion, an indirect call, alloca or a "
        "function not yet linked can take more.",
        counted(ranking.lower_bounds.size(), "kernel"),
        short_name(ranking.lower_bounds.front().kernel->name->demangled, 40))});
  }
  add_notes(blind_spots(audit), ".", detail, document);
  add_rule_results(audit.rules, document);
  return document;
}

Document audit_diff_document(const Diff& diff, Detail detail) {
  Document document;
  if (!diff.audit) return document;
  const AuditComparison& comparison = *diff.audit;
  document.emplace_back(Paragraph{
      fmt::format("Kernels: {} changed, {} added, {} gone, {} the same.", grouped(comparison.changed),
                  grouped(comparison.added), grouped(comparison.gone), grouped(comparison.unchanged)),
      true});
  document.emplace_back(
      Paragraph{fmt::format("Largest frame: {} -> {}.", largest_text(comparison.before_largest),
                            largest_text(comparison.after_largest)),
                true});
  const auto pool = [](const std::optional<LargestFrame>& largest) {
    return largest ? pool_text(largest->predicted_pool_bytes) : "not known";
  };
  document.emplace_back(Paragraph{
      comparison.gpu ? fmt::format("Predicted pool: {} -> {} on {}.", pool(comparison.before_largest),
                                   pool(comparison.after_largest), gpu_text(*comparison.gpu))
                     : kNoGpu});
  Grid grid{{{""},
             {"frame B", kNumberColumn},
             {"regs", kNumberColumn},
             {"shared B", kNumberColumn},
             {"arch"},
             {"kernel", kCodeColumn}}};
  for (const CodeChange& change : shown(comparison.kernels, kSummaryAuditRows, detail))
    grid.rows.push_back(change_row(change, detail));
  const size_t left = comparison.kernels.size() - grid.rows.size();
  if (!grid.rows.empty()) document.emplace_back(std::move(grid));
  add_more(left, "difference", document);
  add_notes(diff.warnings, "", detail, document);
  add_rule_results(diff.rules, document);
  return document;
}

}  // namespace gmt::reports
