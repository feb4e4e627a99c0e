#include <ranges>

#include "reports/render/audit_document.h"
#include "reports/render/diff_document.h"
#include "reports/render/html/charts.h"
#include "reports/render/html/pages.h"
#include "reports/text/names.h"

namespace gmt::reports::html {
namespace {

cases::Chart largest_frames(const Ranking& ranking) {
  constexpr size_t kBars = 10;
  const auto exactly = [](uint64_t bytes) {
    const auto value = static_cast<double>(bytes);
    return cases::Spread{value, value, value, 1};
  };
  cases::Series frames{"frame, B", cases::Unit::kCount};
  cases::Series pools{"predicted pool, at most", cases::Unit::kBytes};
  for (const auto& [file, kernel] : ranking.kernels | std::views::take(kBars)) {
    if (kernel->frame_bytes == 0) break;
    const std::string name = short_name(kernel->name->demangled, 32);
    frames.points.push_back({name, {}, exactly(kernel->frame_bytes)});
    if (const std::optional<PoolRange>& pool = kernel->predicted_pool_bytes)
      pools.points.push_back({name, {}, exactly(pool->max)});
  }
  return {"kernel", {frames, pools}};
}

}  // namespace

std::string audit_page(const Audit& audit, const Ranking& ranking) {
  Page page{"What these binaries could take"};
  page.add(audit_document(audit, ranking, Detail::kPage));
  page.add(draw(largest_frames(ranking)));
  if (!ranking.kernels.empty()) {
    page.add(figure("Kernels, the largest frame first",
                    table(ranked_kernel_grid(audit, ranking, Detail::kPage), {}, 3 * kMaxTableBytes)));
  }
  page.add(figure("Files", table(file_grid(audit))));
  return page.finish();
}

std::string audit_diff_page(const Diff& diff) {
  Page page{"What changed in these binaries"};
  page.add(audit_diff_document(diff, Detail::kFull));
  return page.finish();
}

}  // namespace gmt::reports::html
