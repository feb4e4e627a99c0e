#include "reports/cases/measurements.h"

#include <algorithm>
#include <ranges>

namespace gmt::reports::cases {
namespace {

KernelCounters counters_in(const ProcessReport& process, const std::string& range) {
  const Variant* variant = timed_in(process, range);
  return variant != nullptr ? variant->counters.value_or(KernelCounters{}) : KernelCounters{};
}

}  // namespace

Processes started_as(const Run& run, const Processes& processes) {
  Processes chosen;
  for (const ProcessReport* process : processes) {
    if (std::ranges::equal(process->command | std::views::drop(1), run.arguments)) chosen.push_back(process);
  }
  return chosen;
}

std::optional<Spread> spread_of(const Processes& processes,
                                const std::function<Figure(const ProcessReport&)>& figure) {
  std::vector<double> values;
  for (const ProcessReport* process : processes) {
    if (const Figure value = figure(*process)) values.push_back(*value);
  }
  if (values.empty()) return std::nullopt;
  std::ranges::sort(values);
  const double median = (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
  return Spread{median, values.front(), values.back(), values.size()};
}

const Variant* timed_in(const ProcessReport& process, const std::string& range) {
  for (const Kernel& kernel : process.kernels) {
    for (const Variant& variant : kernel.variants) {
      if (variant.range == range && variant.time_ns && variant.time_ns->p50 > 0) return &variant;
    }
  }
  return nullptr;
}

Figure median_ns_in(const ProcessReport& process, const std::string& range) {
  const Variant* variant = timed_in(process, range);
  if (variant == nullptr || !variant->time_ns) return std::nullopt;
  return static_cast<double>(variant->time_ns->p50);
}

Figure rate_in(const ProcessReport& process, const std::string& range, double per_thread) {
  const Variant* variant = timed_in(process, range);
  if (variant == nullptr || !variant->time_ns || !variant->grid || !variant->block) return std::nullopt;
  double threads = 1;
  for (const Dim3& extents : {*variant->grid, *variant->block}) {
    for (const uint32_t extent : extents) threads *= extent;
  }
  return per_thread * threads * 1e9 / static_cast<double>(variant->time_ns->p50);
}

Run with_counters(std::vector<std::string> arguments, const char* interval) {
  return {std::move(arguments), {{"GPUMEMTRACE_COUNTERS", "on"}, {"GPUMEMTRACE_COUNTER_INTERVAL", interval}}};
}

Figure dram_read_bytes_in(const ProcessReport& process, const std::string& range) {
  const KernelCounters counters = counters_in(process, range);
  return counters.launches > 0 ? Figure{counters.dram_read_bytes} : std::nullopt;
}

Figure bandwidth_share_in(const ProcessReport& process, const std::string& range) {
  return counters_in(process, range).bandwidth_share;
}

Figure achieved_occupancy_in(const ProcessReport& process, const std::string& range) {
  return counters_in(process, range).achieved_occupancy;
}

void add_if_measured(Series series, Chart& chart) {
  if (std::ranges::any_of(series.points, [](const Point& point) { return point.y.has_value(); }))
    chart.series.push_back(std::move(series));
}

}  // namespace gmt::reports::cases
