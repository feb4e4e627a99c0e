#include "reports/render/html/distribution.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "reports/model/work.h"
#include "reports/render/html/axis.h"
#include "reports/summary/process_facts.h"
#include "reports/text/quantities.h"

namespace gmt::reports::html {
namespace {

constexpr int kBinsWidth = 120;
constexpr int kHeight = 18;
constexpr double kLeastBarWidth = 2;

double log_of(uint64_t ns) { return std::log(static_cast<double>(ns) + 1); }

// Heights go by the square root, so that a rare slow launch is still seen.
std::string bars(const Distribution& bins, const Axis& x) {
  const uint64_t most = std::ranges::max(bins.counts);
  std::string path;
  for (size_t i = 0; i < bins.counts.size(); ++i) {
    if (bins.counts[i] == 0) continue;
    const double left = x.at(log_of(bins.edges_ns[i]));
    const double height = std::max(2.0, kHeight * std::sqrt(share_of(bins.counts[i], most)));
    path += fmt::format("M{:.0f} {}v-{:.0f}H{:.0f}V{}", left, kHeight, height,
                        std::max(x.at(log_of(bins.edges_ns[i + 1])), left + kLeastBarWidth), kHeight);
  }
  return path;
}

}  // namespace

Markup distributions(std::initializer_list<const Kernel*> kernels) {
  const std::optional<TimeSpan> span = span_of_times(kernels);
  if (!span) return {};
  const auto [low_ns, high_ns] = *span;
  const Axis x{log_of(low_ns), log_of(high_ns), 0, kBinsWidth - kLeastBarWidth};
  std::string charts;
  for (const Kernel* kernel : kernels) {
    const Distribution* bins = distribution_of(kernel);
    charts += fmt::format(R"(<svg width={} height={}><path d="{}"/></svg>)", kBinsWidth, kHeight,
                          bins == nullptr ? "" : bars(*bins, x));
  }
  return {fmt::format("<div class=times><small>{}</small><div>{}</div><small>{}</small></div>",
                      time_text(low_ns), charts, time_text(high_ns))};
}

}  // namespace gmt::reports::html
