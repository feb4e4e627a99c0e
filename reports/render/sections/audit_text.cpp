#include "reports/render/sections/audit_text.h"

#include <fmt/format.h>

#include "reports/model/audit.h"
#include "reports/render/sections/section.h"

namespace gmt::reports::audit_text {

std::string gpu_text(const TargetGpu& gpu) {
  return fmt::format("{} ({}, {} x {} threads)", gpu.name, gpu.arch.value_or("any architecture"),
                     counted(gpu.multiprocessors, "SM"), grouped(gpu.threads_per_multiprocessor));
}

std::string pool_text(const std::optional<PoolRange>& pool) {
  if (!pool) return "";
  if (pool->min == pool->max) return size_text(pool->max);
  return fmt::format("{}-{} MiB", grouped(pool->min / kMiB), grouped(pool->max / kMiB));
}

void add_more(size_t left, const char* singular, Draft& out) {
  if (left > 0) {
    out.add(Paragraph{counted(left, fmt::format("more {}", singular)) + "; --full lists them."});
  }
}

void add_notes(const std::vector<std::string>& notes, const char* ending, Draft& out) {
  constexpr size_t kSummaryNotes = 3;
  if (notes.empty()) return;
  Bullets bullets;
  for (const std::string& note : shown(notes, kSummaryNotes, out.detail))
    bullets.items.push_back(note + ending);
  if (const size_t left = notes.size() - bullets.items.size(); left > 0)
    bullets.items.push_back(fmt::format("{} more; --full lists them.", grouped(left)));
  out.add(std::move(bullets));
}

}  // namespace gmt::reports::audit_text
